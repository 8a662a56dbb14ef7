"""Where the operator lets pictures come from."""

from dataclasses import dataclass


@dataclass(frozen=True)
class PictureAccess:
    root: str | None = None
    fetch_urls: bool = False
    allow_private_urls: bool = False
    fetch_seconds: float = 30
    user_agent: str | None = None
