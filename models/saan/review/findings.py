"""What can be said of a story beyond its score columns."""

from dataclasses import dataclass, field
from datetime import datetime

from saan.review.scored_posts import ScoredPost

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
class Likeness:
    """One way in which a post matches an entry of the bank."""

    post: ScoredPost
    # The part of the post that matched, as the `matches` column names it.
    part: str
    score: float | None
    # The place of the post's picture or video that matched, and the time in that video.
    place: int | None = None
    seconds: float | None = None
    # The hash of the entry's picture or frame that matched.
    entry_picture: str | None = None


@dataclass
class Known:
    """An entry of the bank that a story's posts match. Without the bank it has neither text nor picture."""

    id: str
    label: str | None
    # Never anything but http or https.
    link: str | None = None
    # The best of each part; a picture's comes first.
    likenesses: list[Likeness] = field(default_factory=list)
    posts: set[ScoredPost] = field(default_factory=set)
    # The ids of other entries that say no more: the same picture, with the same label and no check.
    repeats: list[str] = field(default_factory=list)
    text: str | None = None
    # Its name in the gallery.
    picture: str | None = None
    # Who checked it, when, and with what rating.
    credit: str | None = None


@dataclass(frozen=True)
class EarlierUse:
    """The first post that showed a story's picture, long ago and under another claim."""

    id: str | None
    time: datetime | None
    # Whether its scored file still has it.
    is_found: bool
    text: str | None


@dataclass
class Findings:
    """On a story. The score that they explain is that of `post`, its lead."""

    post: ScoredPost
    known: list[Known] = field(default_factory=list)
    earlier_uses: list[EarlierUse] = field(default_factory=list)
    # These two need the model that gave the score.
    p_false: float | None = None
    influence: Influence | None = None
    # Where a video gave the score: the time of that frame, and its name in the gallery.
    scored_frame: tuple[float, str] | None = None
