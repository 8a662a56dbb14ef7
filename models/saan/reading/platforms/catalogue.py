"""The platforms by name, and which of them a file comes from."""

from collections.abc import Collection

from saan.choices import PLATFORM_NAMES
from saan.errors import SaanError
from saan.reading.platforms.bluesky import BLUESKY
from saan.reading.platforms.mastodon import MASTODON
from saan.reading.platforms.reddit import REDDIT
from saan.reading.platforms.telegram import TELEGRAM
from saan.reading.platforms.x import X

PLATFORMS = dict(zip(PLATFORM_NAMES, (X, BLUESKY, MASTODON, REDDIT, TELEGRAM), strict=True))


def platform_of(names: Collection[str], chosen: str | None) -> str | None:
    """The one that the user chose, or else the one whose marks are among a file's dotted names."""
    if chosen is None:
        marked = (
            name for name, platform in PLATFORMS.items() if any(map(set(names).issuperset, platform.marks))
        )
        return next(marked, None)
    if chosen != "none" and chosen not in PLATFORMS:
        raise SaanError(f"{chosen!r} is not one of the platforms {', '.join(PLATFORMS)}.")
    return None if chosen == "none" else chosen
