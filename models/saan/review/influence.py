"""Which words and regions move a post's score, found by scoring the post without each."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from statistics import median
from typing import NamedTuple

from more_itertools import divide, flatten, split_into
from PIL import Image
from PIL.ImageFilter import GaussianBlur

from saan.content.pictures.decoding import as_jpeg, decode_picture
from saan.content.text import clean_text
from saan.content.video.frames import Frame
from saan.inference.decision_rule import DecisionRule
from saan.inference.post_classifier import PostClassifier, Score
from saan.probabilities import log_odds
from saan.reading.posts import Post
from saan.review.findings import GRID, Influence, Span

# A longer text is removed a few words at a time.
_MOST_SPANS = 30
_WORD = re.compile(r"[\u3400-\u9fff]\s*|[^\s\u3400-\u9fff]+\s*")
_SIDE = 336
_SUREST = 1 - 1e-12


@dataclass(frozen=True)
class SplitPost:
    """A post as spans of words and a grid of cells, any of which can be taken out."""

    spans: list[str]
    image: Image.Image | None

    def text_without(self, spans: Collection[int]) -> str:
        return "".join(span for index, span in enumerate(self.spans) if index not in spans)

    def pictures_without(self, cells: Collection[int]) -> tuple[bytes, ...]:
        """The cells get the picture's mean colour. A blur would leave much of what they show."""
        if self.image is None:
            return ()
        mask = Image.new("L", self.image.size)
        xs, ys = ([side * step // GRID for step in range(GRID + 1)] for side in self.image.size)
        for row, column in (divmod(cell, GRID) for cell in cells):
            mask.paste(255, (xs[column], ys[row], xs[column + 1], ys[row + 1]))
        flat = self.image.resize((1, 1), Image.Resampling.BOX).resize(self.image.size)
        return (as_jpeg(Image.composite(flat, self.image, mask.filter(GaussianBlur(8))), 95),)


def split_post(text: str | None, picture: bytes | None) -> SplitPost:
    words = _WORD.findall(clean_text(text))
    spans = ["".join(span) for span in divide(min(len(words), _MOST_SPANS), words)] if words else []
    return SplitPost(spans, decode_picture(picture, _SIDE) if picture else None)


class Subject(NamedTuple):
    """A post's text and the picture that gave its score, with the rule by which its scores are shown."""

    rule: DecisionRule
    text: str | None
    picture: bytes | None


def measure_influences(scorer: PostClassifier, subjects: Sequence[Subject]) -> list[Influence]:
    """The variants of all go through the encoders as one stream, which keeps every core busy."""
    split = [split_post(subject.text, subject.picture) for subject in subjects]
    variants = list(map(_variants, subjects, split))
    scores = split_into(scores_of(scorer, flatten(variants)), map(len, variants))
    return list(map(_influence, subjects, split, scores))


def _variants(subject: Subject, parts: SplitPost) -> list[Post]:
    """The whole post, its two halves, and then the post without each span and each cell."""
    # The scan has left this picture's features in the cache.
    words, pictures = parts.text_without(()), (subject.picture,) if subject.picture else ()
    return [
        *(Post(words, pictures), Post(words), Post(None, pictures)),
        *(Post(parts.text_without({index}), pictures) for index in range(len(parts.spans))),
        *(Post(words, parts.pictures_without({cell})) for cell in range(GRID**2 if pictures else 0)),
    ]


def _influence(subject: Subject, parts: SplitPost, scores: Sequence[Score]) -> Influence:
    whole, words_alone, picture_alone, *others = scores
    effects = [_effect(whole, other) for other in others]

    def shown(half: Score) -> float | None:
        has_both = parts.spans and subject.picture
        return subject.rule.shown(half.p_fake) if has_both and half.p_fake is not None else None

    spans, cells = list(map(Span, parts.spans, effects)), effects[len(parts.spans) :]
    # Any patch makes a picture look edited, so a cell counts by how it differs from the usual one.
    regions = [round(effect - median(cells), 3) for effect in cells]
    return Influence(spans, regions, shown(words_alone), shown(picture_alone))


def most_suspect_frame(scorer: PostClassifier, text: str | None, frames: Sequence[Frame]) -> Frame:
    scores = scores_of(scorer, [Post(text, (frame.jpeg,)) for frame in frames])
    return max(zip(frames, scores, strict=True), key=lambda pair: pair[1].p_fake or 0)[0]


def scores_of(scorer: PostClassifier, posts: Iterable[Post]) -> list[Score]:
    return [score for chunk in scorer.score(posts) for _, score in chunk]


def _effect(whole: Score, without: Score) -> float:
    """0 where nothing that can be scored is left, as of a post of one word."""
    if whole.p_fake is None or without.p_fake is None:
        return 0
    before, after = (
        log_odds(min(max(p_fake, 1 - _SUREST), _SUREST)) for p_fake in (whole.p_fake, without.p_fake)
    )
    return round(before - after, 3)
