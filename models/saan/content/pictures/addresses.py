"""The address that a picture's URL means, and whether a stranger may send us there."""

import asyncio
import ipaddress
import re
import socket
from urllib.parse import quote, urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp
from yarl import URL

from saan.errors import RowError

_NAT64 = ipaddress.ip_network("64:ff9b::/96")
_LOCAL_NAME = re.compile(r".*\.(localhost|local|localdomain|internal|intranet|lan|home|corp|arpa|svc)")


def exact_url(text: str) -> URL:
    """Escapes only what cannot be sent, since a signature covers the escapes as they are."""
    parts, url = urlsplit(text), URL(text)
    if url.scheme not in ("http", "https") or not url.raw_host:
        raise ValueError("it leads to something other than an http(s) address")
    path, query = (quote(part, safe="%/?:@!$&'()*+,;=[]|") for part in (parts.path, parts.query))
    return URL.build(
        scheme=url.scheme, authority=url.raw_authority, path=path, query_string=query, encoded=True
    )


def proxy_for(url: URL) -> str | None:
    """From HTTP_PROXY, HTTPS_PROXY and NO_PROXY. aiohttp's own way would also send .netrc's passwords."""
    proxy = getproxies().get(url.scheme)
    if not proxy or proxy_bypass(f"{url.raw_host}:{url.port}"):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def is_public(address: str) -> bool:
    ip = ipaddress.ip_address(address)
    if isinstance(ip, ipaddress.IPv6Address):
        # These forms carry an IPv4 address, to which a gateway would forward.
        carried = ipaddress.IPv4Address(int(ip) & 0xFFFFFFFF) if ip in _NAT64 else None
        if inner := ip.ipv4_mapped or ip.sixtofour or carried:
            return is_public(str(inner))
        if ip.is_site_local:
            return False
    return ip.is_global and not (ip.is_multicast or ip.is_reserved)


def public_socket(address_info: aiohttp.AddrInfoType) -> socket.socket:
    # Checked here, on the address really connected to, so neither a redirect nor DNS gets round it.
    family, kind, protocol, _, address = address_info
    if not is_public(str(address[0])):
        raise _private()
    return socket.socket(family, kind, protocol)


async def refuse_private_host(url: URL) -> None:
    """For a URL that a proxy will fetch. Behind one, public names often have no address here."""
    host = (url.raw_host or "").rstrip(".")
    try:
        found = await asyncio.get_running_loop().getaddrinfo(host, None)
    except socket.gaierror:
        # A name's last label starts with a letter; anything else is an address in some odd spelling.
        is_allowed = bool(re.fullmatch(r"[\w.-]+\.[a-z][a-z0-9-]+", host)) and not _LOCAL_NAME.fullmatch(host)
    else:
        is_allowed = all(is_public(str(address[0])) for *_, address in found)
    if not is_allowed:
        raise _private()


def _private() -> RowError:
    return RowError(
        "picture URL leads to a private address, which needs --allow-private-urls", retryable=True
    )
