"""Downloading a picture or a feed from a URL that a stranger chose."""

import asyncio
import io
import re
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from functools import cache
from importlib.metadata import version
from typing import BinaryIO
from urllib.parse import urljoin

import aiohttp

from saan.content.pictures.access import PictureAccess
from saan.content.pictures.addresses import exact_url, proxy_for, public_socket, refuse_private_host
from saan.content.pictures.sizes import check_size
from saan.errors import RowError
from saan.uris import without_secrets

_ATTEMPTS = 3
_MOST_REDIRECTS = 5
_RETRYABLE_STATUSES = {407, 408, 425, 429, 500, 502, 503, 504}
_REDIRECTS = {301, 302, 303, 307, 308}
# Reddit and HTML write "&" so. Other entities are left alone, since "&copy=1" is a parameter.
_ESCAPED_AMPERSAND = re.compile(r"&(?:amp;|#0*38;)+")
# A large file has the time of one picture for each so many bytes.
_BYTES_IN_A_DEADLINE = 2**20


def fetch(url: str, access: PictureAccess) -> bytes:
    """The picture at the URL. The deadline covers every attempt, redirect and wait."""
    body = io.BytesIO()
    final_url = _run(_Transfer(body, check_size, access), url)
    picture = body.getvalue()
    if final_url:
        access.redirects.note(url, final_url, picture)
    if problem := access.redirects.problem(url):
        raise problem
    return picture


def download(url: str, file: BinaryIO, most_bytes: int, access: PictureAccess) -> None:
    """Streams a large body into the file, for as long as it keeps arriving."""

    def check(size: int, start: bytes) -> None:
        if size > most_bytes:
            raise RowError("picture file is too large", f"the limit is {most_bytes:,} bytes")

    _run(_Transfer(file, check, access, renews_deadline=True), url)


def _run(transfer: "_Transfer", url: str) -> str | None:
    try:
        return asyncio.run(transfer.run(_ESCAPED_AMPERSAND.sub("&", url)))
    except TimeoutError as error:
        seconds = transfer.access.fetch_seconds
        raise RowError("picture download timed out", f"after {seconds:g} s", retryable=True) from error
    except (aiohttp.ClientError, ValueError) as error:
        detail = without_secrets(f"{type(error).__name__} {error}")
        raise RowError("picture URL cannot be followed", detail) from error


@cache
def _own_name() -> str:
    return f"saan/{version('saan')}"


@dataclass(frozen=True)
class _Transfer:
    body: BinaryIO
    # Given the body's size and its first bytes, it raises if that is too large.
    check_size: Callable[[int, bytes], None]
    access: PictureAccess
    renews_deadline: bool = False

    async def run(self, url: str) -> str | None:
        """Returns the address to which it was redirected, if it was."""
        async with asyncio.timeout(self.access.fetch_seconds) as deadline:
            return await self._attempts(url, deadline)

    async def _attempts(self, url: str, deadline: asyncio.Timeout) -> str | None:
        headers = {"User-Agent": self.access.user_agent or _own_name(), "Accept-Encoding": "identity"}
        for attempt in range(_ATTEMPTS):
            wait = 0.5 * 2**attempt
            try:
                async with _final_response(url, headers, self.access.allow_private_urls) as response:
                    if response.status == 200:
                        await self._read_capped(response, deadline)
                        return None if response.url == exact_url(url) else str(response.url)
                    problem = f"HTTP {response.status}"
                    if response.status not in _RETRYABLE_STATUSES:
                        raise RowError("picture download was refused", problem)
                    wait = max(wait, _retry_after(response.headers.get("Retry-After", "")))
            except aiohttp.ClientHttpProxyError as error:
                problem = f"the proxy answered HTTP {error.status}"
            except (aiohttp.ClientConnectionError, aiohttp.ClientPayloadError) as error:
                problem = without_secrets(str(error))
            if attempt + 1 == _ATTEMPTS or _now() + wait > (deadline.when() or 0):
                break
            await asyncio.sleep(wait)
        raise RowError("picture download failed", problem, retryable=True)

    async def _read_capped(self, response: aiohttp.ClientResponse, deadline: asyncio.Timeout) -> None:
        self.body.seek(0)
        self.body.truncate()
        start, renewed_at = b"", 0
        async for block in response.content.iter_chunked(2**16):
            self.body.write(block)
            size = self.body.tell()
            start = start or block
            self.check_size(max(size, response.content_length or 0), start)
            if self.renews_deadline and size - renewed_at >= _BYTES_IN_A_DEADLINE and not deadline.expired():
                deadline.reschedule(_now() + self.access.fetch_seconds)
                renewed_at = size


def _now() -> float:
    return asyncio.get_running_loop().time()


@asynccontextmanager
async def _final_response(
    address: str, headers: dict[str, str], allow_private: bool
) -> AsyncIterator[aiohttp.ClientResponse]:
    """Follows redirects itself, since each step has its own proxy and its own check."""
    cookies = aiohttp.CookieJar()
    for _ in range(_MOST_REDIRECTS + 1):
        proxy = proxy_for(url := exact_url(address))
        if proxy and not allow_private:
            await refuse_private_host(url)
        # The operator's proxy may itself have a private address.
        guard = None if allow_private or proxy else public_socket
        connector = aiohttp.TCPConnector(socket_factory=guard, happy_eyeballs_delay=None)
        async with (
            aiohttp.ClientSession(connector=connector, headers=headers, cookie_jar=cookies) as session,
            session.get(url, proxy=proxy, allow_redirects=False) as response,
        ):
            if response.status not in _REDIRECTS or "Location" not in response.headers:
                yield response
                return
            address = urljoin(str(url), response.headers["Location"])
    raise ValueError(f"it redirects more than {_MOST_REDIRECTS} times")


def _retry_after(header: str) -> float:
    with suppress(ValueError):
        return float(header) if header.isdigit() else parsedate_to_datetime(header).timestamp() - time.time()
    return 0
