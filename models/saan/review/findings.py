"""What can be said of a post beyond its score columns."""

from dataclasses import dataclass, field

from saan.review.scan import ScoredPost

GRID = 3


@dataclass(frozen=True)
class Span:
    text: str
    effect: float


@dataclass(frozen=True)
class Influence:
    """An effect is by how much a part raises the log odds of fake. Regions are cells, row by row."""

    words: list[Span]
    regions: list[float]
    # For a post with both, `p_fake` of each without the other.
    words_alone: float | None
    picture_alone: float | None


@dataclass(frozen=True)
class Known:
    """The bank's entry that a post matched. Without the bank it has neither text nor picture."""

    # The part of the post that matched, as the `matches` column names it.
    part: str
    id: str
    label: str | None
    # Never anything but http or https.
    link: str | None = None
    text: str | None = None
    # Its name in the gallery.
    picture: str | None = None
    # Who checked it, when, and with what rating.
    credit: str | None = None
    # The place of the post's picture or video that matched, and the time in that video.
    place: int | None = None
    seconds: float | None = None
    # The hash of the entry's picture or frame that matched.
    entry_picture: str | None = None


@dataclass
class Findings:
    post: ScoredPost
    known: list[Known] = field(default_factory=list)
    # These two need the model that gave the score.
    p_false: float | None = None
    influence: Influence | None = None
    # Where a video gave the score: the time of that frame, and its name in the gallery.
    scored_frame: tuple[float, str] | None = None
