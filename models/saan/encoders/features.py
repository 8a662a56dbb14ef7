"""What the encoders make of a post."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

from pydantic import Field
from torch import Tensor

from saan.config import Frozen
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
    """One text or one picture."""

    key: bytes
    features: Features
    # Of a picture, the altered copies that were asked for.
    views: tuple["Encoded", ...] = ()


@dataclass(frozen=True, slots=True)
class EncodedPost:
    """A post whose `post.error` is None has a text, a picture or both. A failed one keeps its words."""

    post: Post
    cleaned_text: str
    text: Encoded | None = None
    # In the post's own order, with the reason in place of each that could not be read.
    places: tuple[Encoded | RowError, ...] = ()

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
        """The text with each picture in turn, which is what the network reads."""
        return [self.with_picture(picture) for picture in self.pictures] or [self]

    @property
    def status(self) -> str:
        if self.post.error:
            return "failed"
        if self.text:
            return "ok" if self.picture else "text_only"
        return "image_only" if self.picture else "failed"
