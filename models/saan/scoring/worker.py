"""From numbered posts to results. Every engine runs this."""

from collections import deque
from collections.abc import Iterable, Iterator

from saan.data.posts import Post
from saan.encoders.features import EncodedPost
from saan.encoders.pipeline import Runtime
from saan.hardware import choose_hardware
from saan.model import Model
from saan.review.descriptor import describe, sketch
from saan.review.matcher import Matcher
from saan.review.signals import claim_key, is_unfit
from saan.scoring.journal import Result
from saan.scoring.options import ScoreOptions
from saan.scoring.scorer import Score, Scorer


def runtime_for(options: ScoreOptions, *, training: bool = False, show_progress: bool = False) -> Runtime:
    hardware = choose_hardware(options.device, options.precision, options.batch_size, training=training)
    return Runtime(hardware, options.pictures, options.cache_gib, show_progress)


class Worker:
    def __init__(self, model: Model, options: ScoreOptions) -> None:
        self._matcher = Matcher(options.bank, model, options.match_threshold) if options.bank else None
        self.scorer = Scorer(model, runtime_for(options), options.prevalence)

    def results(self, posts: Iterable[tuple[int, int, Post]]) -> Iterator[list[Result]]:
        """`posts` gives each post with its file's number and its row."""
        places = deque[tuple[int, int]]()

        def remember_places() -> Iterator[Post]:
            for file, row, post in posts:
                places.append((file, row))
                yield post

        for chunk in self.scorer.score(remember_places()):
            encoded = [post for post, _ in chunk]
            with self.scorer.encoder.timer("match"):
                matches = self._matcher.match(encoded) if self._matcher else [None] * len(chunk)
                pictures = {post.picture_key: post.picture for post in encoded if post.picture}
                sketches = (
                    dict(zip(pictures, sketch(describe(list(pictures.values()))), strict=True))
                    if pictures
                    else {}
                )
            yield [
                self._result(*places.popleft(), post, score, sketches)._replace(
                    **(match._asdict() if match else {})
                )
                for (post, score), match in zip(chunk, matches, strict=True)
            ]

    def _result(self, file: int, row: int, post: EncodedPost, score: Score, sketches: dict) -> Result:
        if score.error:
            error = str(score.error).encode(errors="replace").decode()
            return Result(file, row, "failed", error=error, passing=score.error.passing)
        return Result(
            file,
            row,
            score.status,
            score.p_fake,
            score.similarity,
            picture_hash=post.picture_key.hex() if post.picture_key else None,
            picture_sketch=sketches[post.picture_key].tobytes() if post.picture else None,
            claim=claim_key(post.cleaned_text),
            unfit=is_unfit(post.cleaned_text, self.scorer.model.settings.config.language),
        )
