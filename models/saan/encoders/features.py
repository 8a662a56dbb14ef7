"""What the encoders make of a post."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

from pydantic import Field
from torch import Tensor

from saan.config import Frozen
from saan.content.picture_text.wordings import Wording
from saan.errors import RowError
from saan.reading.posts import Post

Features = Mapping[str, Tensor]


class Channels(Frozen):
    """The widths of a model's `tokens`, `regions` and CLIP embeddings."""

    text: int = Field(ge=1, le=8192)
    regions: int = Field(ge=1, le=8192)
    clip: int = Field(ge=1, le=8192)


@dataclass(frozen=True, slots=True)
class Encoded:
    """One text, picture or video. A video has the key of its file, and the features of its first frame."""

    key: bytes
    features: Features
    # Of a picture, the altered copies that were asked for.
    views: tuple["Encoded", ...] = ()
    # Of a picture or a frame, what was read in it. None if its words were not asked for.
    words: str | None = None
    frames: tuple["Encoded", ...] = ()
    # Of a frame: its video's key, and its time there.
    video: bytes | None = None
    seconds: float | None = None

    @property
    def stills(self) -> tuple["Encoded", ...]:
        """A video's frames, or the picture itself."""
        return self.frames or (self,)


@dataclass(frozen=True, slots=True)
class EncodedPost:
    """A post whose `post.error` is None has a text, a picture or both. A failed one keeps its words."""

    post: Post
    cleaned_text: str
    text: Encoded | None = None
    # In the post's own order, with the reason in place of each that could not be read.
    places: tuple[Encoded | RowError, ...] = ()
    # The words in all its pictures, if they were read; and each claim that these may make.
    picture_text: str | None = None
    picture_wordings: tuple[tuple[Wording, Encoded], ...] = ()

    @property
    def pictures(self) -> list[Encoded]:
        return [place for place in self.places if isinstance(place, Encoded)]

    @property
    def picture(self) -> Encoded | None:
        """The first that could be read."""
        return next((place for place in self.places if isinstance(place, Encoded)), None)

    @property
    def text_key(self) -> bytes | None:
        return self.text.key if self.text else None

    @property
    def picture_key(self) -> bytes | None:
        return picture.key if (picture := self.picture) else None

    def with_picture(self, picture: Encoded | None) -> Self:
        return replace(self, places=(picture,) if picture else ())

    def pairs(self) -> list[Self]:
        """The text with each picture or frame in turn, which is what the network reads."""
        return [self.with_picture(still) for picture in self.pictures for still in picture.stills] or [self]

    @property
    def status(self) -> str:
        if self.post.error:
            return "failed"
        if self.text:
            return "ok" if self.picture else "text_only"
        return "image_only" if self.picture else "failed"
