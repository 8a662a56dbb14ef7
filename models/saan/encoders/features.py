"""What the encoders make of one text or one picture."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

from pydantic import Field
from torch import Tensor

from saan.config import Frozen
from saan.data.posts import Post
from saan.errors import RowError


class Channels(Frozen):
    """The widths of the encoders' features."""

    text: int = Field(ge=1, le=8192)
    regions: int = Field(ge=1, le=8192)
    clip: int = Field(ge=1, le=8192)


@dataclass(frozen=True, slots=True)
class Features:
    # [tokens or regions, channels] in fp16. The first region is the whole picture.
    sequence: Tensor
    # CLIP's embedding; or its input (token ids, pixels) while the towers themselves are being trained.
    clip: Tensor

    @property
    def nbytes(self) -> int:
        return self.sequence.nbytes + self.clip.nbytes

    def is_finite(self) -> bool:
        return bool((self.sequence.float().sum() + self.clip.sum()).isfinite())


@dataclass(frozen=True, slots=True)
class EncodedPost:
    """A post whose `post.error` is None has features for its text, its picture or both."""

    post: Post
    cleaned_text: str
    text_key: bytes | None
    picture_key: bytes | None
    text: Features | None = None
    picture: Features | None = None

    def with_features(self, known: Mapping[bytes, Features | RowError]) -> Self:
        if self.post.error:
            return self
        text, picture = (known[key] if key else None for key in (self.text_key, self.picture_key))
        if isinstance(text, RowError) or isinstance(picture, RowError):
            error = next(part for part in (text, picture) if isinstance(part, RowError))
            return replace(self, post=replace(self.post, error=error))
        return replace(self, text=text, picture=picture)

    @property
    def status(self) -> str:
        if self.text and self.picture:
            return "ok"
        return "text_only" if self.text else "image_only" if self.picture else "failed"
