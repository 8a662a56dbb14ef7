"""A post as read from a file, before anything is decoded."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from saan.errors import RowError
from saan.limits import MAX_PICTURES

# Not a failure: a platform's export also lists pins, stickers, and files that it left out.
NO_CONTENT = "message has no words, pictures or links"
# Not a failure either: one key decides a story, whose card shows a few of its posts.
UNSEEN = "post was decided with its story, without being seen"

# A picture, and the folder or URI at which its path starts.
PictureSource = tuple[bytes | str | RowError, str]


@dataclass(frozen=True, slots=True)
class Check:
    """Who gave a post its label, and when."""

    # A row that the team labelled, a decision from the review page, or a fact check that others published.
    origin: Literal["row", "decision", "published"] = "row"
    # With a time zone. A day without a time stands for its last second.
    date: datetime | None = None
    publisher: str | None = None
    title: str | None = None
    # In the publisher's own words.
    rating: str | None = None
    # The same for all decisions on one post, whichever copies of its pictures they hold.
    post_key: str | None = None
    # The story that the decision found fake or real.
    story: str | None = None


@dataclass(frozen=True, slots=True)
class Post:
    text: str | None = None
    # Each is bytes, a path or a URL; or why the value at that place names no picture.
    pictures: tuple[bytes | str | RowError, ...] = ()
    # The folder or URI at which a relative picture path starts.
    base: str = ""
    id: str | None = None
    label: str | None = None
    event: str | None = None
    # How many people it reached, such as its views.
    reach: float | None = None
    # Where its fact check is published.
    url: str | None = None
    error: RowError | None = None
    # The addresses that it shares, beside any in its text.
    links: tuple[str, ...] = ()
    # PDQ hashes of its pictures, as they were given.
    pdq: tuple[str, ...] = ()
    check: Check = Check()
    # When it was posted, in UTC.
    time: datetime | None = None

    @property
    def sources(self) -> list[PictureSource]:
        """The pictures that are read."""
        return [] if self.error else [(picture, self.base) for picture in self.pictures[:MAX_PICTURES]]

    @property
    def embedded_size(self) -> int:
        return sum(len(part) for part in (self.text, *self.pictures) if isinstance(part, bytes | str))
