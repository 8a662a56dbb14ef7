"""Where the operator lets pictures come from."""

from dataclasses import dataclass, field

from saan.content.pictures.redirects import Redirects


@dataclass(frozen=True)
class PictureAccess:
    root: str | None = None
    fetch_urls: bool = False
    allow_private_urls: bool = False
    fetch_seconds: float = 30
    user_agent: str | None = None
    redirects: Redirects = field(default_factory=Redirects, init=False, repr=False, compare=False)
