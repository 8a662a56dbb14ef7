"""A post as read from a file, before anything is decoded."""

from dataclasses import dataclass
from typing import Any

from saan.errors import RowError


@dataclass(frozen=True, slots=True)
class Post:
    text: str | None = None
    # The picture column's value: bytes, a path, a URL, a struct or a list.
    picture: Any = None
    # The folder or URI at which a relative picture path starts.
    base: str = ""
    id: str | None = None
    label: str | None = None
    event: str | None = None
    error: RowError | None = None
