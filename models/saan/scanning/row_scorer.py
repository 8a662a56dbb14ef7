"""From numbered posts to the journal's rows. Every runner runs this."""

import json
import weakref
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace

from saan.bank.verdicts import Verdict
from saan.content.text import claim_of, storable
from saan.encoders.encoder import Output, PictureEncoder
from saan.encoders.extraction import Extraction, text_features
from saan.encoders.features import Encoded, EncodedPost
from saan.encoders.miniatures import GREY_SIDE, Fingerprint, fingerprint_of
from saan.encoders.runtime import make_runtime
from saan.errors import RowError
from saan.hardware import Hardware
from saan.inference.model import Model
from saan.inference.options import ScoreOptions
from saan.inference.post_classifier import PostClassifier, Score
from saan.inference.scripts import is_unfit
from saan.queueing.cut_texts import opening_of
from saan.queueing.match_columns import result_fields
from saan.queueing.results import Result
from saan.reading.posts import NO_CONTENT, Post
from saan.scanning.banks import open_matcher
from saan.scanning.jobs import Usage
from saan.scanning.placeholders import without_placeholders
from saan.scanning.story_fields import picture_tower, story_fields
from saan.stories.features import story_features


class RowScorer:
    def __init__(self, model: Model, options: ScoreOptions) -> None:
        runtime = make_runtime(options, options.pictures)
        # The bank stays at one revision for as long as this scorer lives.
        self._resources = ExitStack()
        weakref.finalize(self, self._resources.close)
        self.options = options
        self._matcher, also = None, {"fingerprint": _fingerprint_feature(model, runtime.hardware)}
        if options.bank:
            self._matcher = open_matcher(options, runtime, self._resources)
            self.options = replace(options, bank_revision=self._matcher.bank.revision)
            also |= self._matcher.wanted
        reads_words = bool(text_features(also)) if options.picture_text is None else options.picture_text
        self._makes_stories, self._has_tower = options.stories, picture_tower(model) is not None
        if options.stories:
            also |= story_features(runtime.hardware)
        extraction = Extraction(reads_words, options.ocr_models, text_features(also))
        self.classifier = PostClassifier(
            model, runtime, claims_only=options.claims_only, also=also, extraction=extraction
        )

    def results(self, posts: Iterable[tuple[int, int, Post]]) -> Iterator[list[Result]]:
        """`posts` gives each post with its file's number and its row."""
        access = self.classifier.encoder.runtime.access
        return (
            without_placeholders(self._results, posts, access.redirects)
            if access.fetch_urls
            else self._results(posts)
        )

    def _results(self, posts: Iterable[tuple[int, int, Post]]) -> Iterator[list[Result]]:
        places = deque[tuple[int, int]]()

        def remember_places() -> Iterator[Post]:
            for file, row, post in posts:
                places.append((file, row))
                yield post

        for chunk in self.classifier.score(remember_places()):
            results = [
                self._with_story_fields(self._result(*places.popleft(), post, score), post)
                for post, score in chunk
            ]
            yield self._matched(results, [post for post, _ in chunk])

    def usage(self) -> Usage:
        encoder = self.classifier.encoder
        return Usage(
            encoder.runtime.hardware.name, encoder.runtime.hardware.precision, encoder.timer.seconds()
        )

    def _with_story_fields(self, result: Result, post: EncodedPost) -> Result:
        """A failed post joins a story by its words."""
        time, post_id = post.post.time, post.post.id
        fields = story_fields(post, has_tower=self._has_tower) if self._makes_stories else {}
        return result._replace(
            reach=post.post.reach,
            time=time.timestamp() if time else None,
            post_id=post_id and storable(post_id),
            **fields,
        )

    def _matched(self, results: list[Result], posts: list[EncodedPost]) -> list[Result]:
        if not self._matcher:
            return results
        with self.classifier.encoder.timer("match"):
            verdicts = self._matcher.match(posts)
        return [_with_verdict(*each) for each in zip(results, posts, verdicts, strict=True)]

    def _result(self, file: int, row: int, post: EncodedPost, score: Score) -> Result:
        if score.error and score.error.reason == NO_CONTENT:
            return Result(file, row, "skipped")
        if score.error:
            return Result(
                file, row, "failed", error=storable(str(score.error)), retryable=score.error.retryable
            )
        hashes = [place.key.hex() if isinstance(place, Encoded) else None for place in post.places]
        problems = [f"{n}: {place}" for n, place in enumerate(post.places, 1) if isinstance(place, RowError)]
        opening, is_cut = opening_of(post.post.text)
        return Result(
            file,
            row,
            score.status,
            p_fake=score.p_fake,
            p_claim=score.p_claim,
            similarity=score.similarity,
            picture_hash=post.picture_key.hex() if post.picture_key else None,
            picture_hashes=json.dumps(hashes) if hashes else None,
            pictures_read=len(post.pictures),
            scored_picture=score.picture,
            picture_error=storable("; ".join(problems)) or None,
            picture_text=post.picture_text,
            fingerprints=b"".join(map(fingerprint_of, post.pictures)) or None,
            claim=claim_of(post.post.text),
            opening=opening,
            is_cut=is_cut,
            unfit=score.p_fake is None or is_unfit(post.cleaned_text, self.classifier.model.settings.config),
        )


def _with_verdict(result: Result, post: EncodedPost, verdict: Verdict) -> Result:
    if result.error and verdict.matches:
        # Reposts of a known fake are one group, also when they failed. Links tell apart those without words.
        entries = [] if post.cleaned_text else [verdict.matches[0].entry.name]
        result = result._replace(claim=repr((claim_of(post.post.text), entries)).encode())
    return result._replace(**result_fields(verdict, post.post.text, len(post.places)))


def _fingerprint_feature(model: Model, hardware: Hardware) -> Output:
    """At a size to which the model decodes pictures anyway."""
    encoders = (output.encoder for output in model.features(hardware).values())
    side = max((encoder.side for encoder in encoders if isinstance(encoder, PictureEncoder)), default=0)
    return Output(Fingerprint(hardware, max(side, GREY_SIDE)), "pixels")
