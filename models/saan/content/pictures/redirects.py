"""Telling a host's placeholder from a post's picture: many different addresses redirect to it."""

from collections import defaultdict
from pathlib import PurePosixPath
from urllib.parse import urlsplit

from saan.content.keys import picture_key
from saan.content.links import page_of
from saan.errors import RowError

_ADDRESSES_OF_A_PLACEHOLDER = 5
_MOST_REDIRECTS_KEPT = 200_000


class Redirects:
    """What one run's downloads were redirected to. Each step is atomic, so its threads share it."""

    def __init__(self) -> None:
        self._picture_at: dict[str, bytes] = {}
        self._addresses_of = defaultdict[bytes, set[str]](set)

    def __contains__(self, url: str) -> bool:
        return url in self._picture_at

    def note(self, url: str, final_url: str, picture: bytes) -> None:
        if len(self._picture_at) >= _MOST_REDIRECTS_KEPT or _keeps_its_name(url, final_url):
            return
        key = picture_key(picture)
        self._addresses_of[key].add(page_of(url) or url)
        self._picture_at[url] = key

    def problem(self, url: str) -> RowError | None:
        """Why the URL has no picture, if by now it is known to lead to a placeholder."""
        if url not in self or len(self._addresses_of[self._picture_at[url]]) < _ADDRESSES_OF_A_PLACEHOLDER:
            return None
        return RowError("picture is missing, and its URL redirects to a placeholder")


def _keeps_its_name(url: str, final_url: str) -> bool:
    """As in a move to https, to a mirror or to a signed address."""
    before, after = (PurePosixPath(urlsplit(address).path) for address in (url, final_url))
    return before.stem == after.stem
