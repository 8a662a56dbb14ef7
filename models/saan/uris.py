"""Object-store URIs: opening them, and showing them without their secrets."""

import re
from contextlib import suppress
from functools import lru_cache
from urllib.parse import quote, unquote, urlsplit

from pyarrow import fs

from saan.errors import SaanError

# A secret key may hold "/", so it runs to the "@", unless what follows the colon is a port. S3 has none.
# Without a colon, what stands before the "@" is a token, but Azure has its container there.
_CREDENTIALS = re.compile(
    r"(?:(?<=s3://)[^/:@\s]*:|(?<=://)[^/:@\s]*:(?!\d+[/?]))[^@\s]*@(?:[^/?\s]*@)?"
    r"|(?<=://)(?<!abfs://)(?<!abfss://)[^/?\s]*@",
    re.IGNORECASE,
)
# These say where a store is. Any other parameter may be a secret, as Azure's signature is.
_ADDRESS_PARAMETERS = ("endpoint_override", "region", "scheme", "enable_tls")


def is_uri(location: str) -> bool:
    return re.match(r"[A-Za-z][A-Za-z0-9+.-]+://", location) is not None


def is_web_address(location: str) -> bool:
    return re.match(r"https?://", location, re.IGNORECASE) is not None


def site_of(address: str) -> str | None:
    """The host without "www.", also of an address without a scheme."""
    with suppress(ValueError):
        host = urlsplit(address.strip() if "//" in address else f"//{address.strip()}").hostname or ""
        return host.removeprefix("www.").rstrip(".") if re.fullmatch(r"[\w-]+(\.[\w-]+)+\.?", host) else None
    return None


@lru_cache(maxsize=64)
def resolve(location: str) -> tuple[fs.FileSystem, str]:
    if not is_uri(location):
        return fs.LocalFileSystem(), location
    escaped = _CREDENTIALS.sub(lambda found: quote(found[0][:-1], ":%") + "@", location, count=1)
    try:
        return fs.FileSystem.from_uri(escaped)
    except (ValueError, OSError, ImportError) as error:
        reason = str(error).replace(escaped, without_secrets(location))
        raise SaanError(f"Cannot open {without_secrets(location)}: {without_secrets(reason)}") from None


def without_secrets(text: str) -> str:
    """The text with its URIs' credentials and signatures left out, for messages and records."""
    return re.sub(r"(://[^?]{0,2048})\?(\S*)", _with_address_only, _CREDENTIALS.sub("", text))


def without_query(location: str) -> str:
    return location.partition("?")[0] if is_uri(location) else location


def _with_address_only(uri: re.Match[str]) -> str:
    pairs = (pair.partition("=") for pair in uri[2].split("&"))
    kept = [
        f"{name}={unquote(value).rpartition('@')[2]}"
        for name, _, value in pairs
        if name in _ADDRESS_PARAMETERS
    ]
    return f"{uri[1]}?{'&'.join(kept)}" if kept else uri[1]
