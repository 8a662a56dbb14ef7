"""Downloading a picture from a URL that a stranger chose."""

import asyncio
import re
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from email.utils import parsedate_to_datetime
from functools import cache
from importlib.metadata import version
from urllib.parse import urljoin

import aiohttp

from saan.content.pictures.addresses import exact_url, proxy_for, public_socket, refuse_private_host
from saan.errors import RowError
from saan.limits import MAX_PICTURE_BYTES
from saan.uris import without_secrets

_ATTEMPTS = 3
_MOST_REDIRECTS = 5
_RETRYABLE_STATUSES = {407, 408, 425, 429, 500, 502, 503, 504}
_REDIRECTS = {301, 302, 303, 307, 308}
# Reddit and HTML write "&" so. Other entities are left alone, since "&copy=1" is a parameter.
_ESCAPED_AMPERSAND = re.compile(r"&(?:amp;|#0*38;)+")


def fetch(url: str, seconds: float, user_agent: str | None, *, allow_private: bool) -> bytes:
    """The URL's body. `seconds` covers every attempt, redirect and wait."""
    headers = {"User-Agent": user_agent or _own_name(), "Accept-Encoding": "identity"}
    fetching = _fetch(_ESCAPED_AMPERSAND.sub("&", url), headers, time.monotonic() + seconds, allow_private)
    try:
        return asyncio.run(asyncio.wait_for(fetching, seconds))
    except TimeoutError as error:
        raise RowError("picture download timed out", f"after {seconds:g} s", retryable=True) from error
    except (aiohttp.ClientError, ValueError) as error:
        detail = without_secrets(f"{type(error).__name__} {error}")
        raise RowError("picture URL cannot be followed", detail) from error


@cache
def _own_name() -> str:
    return f"saan/{version('saan')}"


async def _fetch(url: str, headers: dict[str, str], deadline: float, allow_private: bool) -> bytes:
    for attempt in range(_ATTEMPTS):
        wait = 0.5 * 2**attempt
        try:
            async with _final_response(url, headers, allow_private) as response:
                if response.status == 200:
                    return await _read_capped(response)
                problem = f"HTTP {response.status}"
                if response.status not in _RETRYABLE_STATUSES:
                    raise RowError("picture download was refused", problem)
                wait = max(wait, _retry_after(response.headers.get("Retry-After", "")))
        except aiohttp.ClientHttpProxyError as error:
            problem = f"the proxy answered HTTP {error.status}"
        except (aiohttp.ClientConnectionError, aiohttp.ClientPayloadError) as error:
            problem = without_secrets(str(error))
        if attempt + 1 == _ATTEMPTS or time.monotonic() + wait > deadline:
            break
        await asyncio.sleep(wait)
    raise RowError("picture download failed", problem, retryable=True)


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


async def _read_capped(response: aiohttp.ClientResponse) -> bytes:
    body = bytearray()
    async for block in response.content.iter_chunked(2**16):
        body += block
        if max(len(body), response.content_length or 0) > MAX_PICTURE_BYTES:
            raise RowError("picture file is too large", f"the limit is {MAX_PICTURE_BYTES:,} bytes")
    return bytes(body)


def _retry_after(header: str) -> float:
    with suppress(ValueError):
        return float(header) if header.isdigit() else parsedate_to_datetime(header).timestamp() - time.time()
    return 0
