"""Saved answers of an API, whose records are pages of posts."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from saan.errors import RowError
from saan.reading.formats.records import Record
from saan.reading.platforms.bluesky import posts_in_answer
from saan.reading.platforms.reddit import posts_in_listing
from saan.reading.platforms.x import posts_in_page

_X_PAGE = re.compile(r'[\s\[]*\{\s*"(data|meta|errors|includes)"\s*:\s*[\[{]')
_X_FIELD = re.compile(r'"edit_history_tweet_ids"|"includes"\s*:\s*\{\s*"(media|tweets|users|places|polls)"')
_REDDIT_LISTING = re.compile(r'[\s\[]*\{\s*"kind"\s*:\s*"Listing"')
# One answer on each line. An answer that is a whole file is streamed like any other list of posts.
_BLUESKY_LINE = re.compile(
    r'\{\s*("cursor":\s*"[^"]*",\s*)?"(posts|feed)":\s*\[\{[^\n]{0,200}"at://[^\n]*\n\{'
)
_POSTS_IN = {"bluesky": posts_in_answer, "x": posts_in_page, "reddit": posts_in_listing}


def platform_of_pages(start: str, chosen: str | None) -> str | None:
    """The platform whose pages a file with this start holds, if any."""
    if chosen in (None, "x") and _X_PAGE.match(start) and _X_FIELD.search(start):
        return "x"
    if chosen in (None, "bluesky") and _BLUESKY_LINE.match(start):
        return "bluesky"
    return "reddit" if chosen in (None, "reddit") and _REDDIT_LISTING.match(start) else None


@dataclass(frozen=True)
class PostsInPages:
    pages: Iterable[Record]
    platform: str

    def __iter__(self) -> Iterator[Record]:
        for page in self.pages:
            yield from [page] if isinstance(page, RowError) else map(dict, _POSTS_IN[self.platform](page))
