"""The links that a post shares, each as the page that it leads to."""

import re
from collections.abc import Iterable
from contextlib import suppress
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

from saan.content.legible import legible

LINK = re.compile(r"(?:https?://|\bwww\.|\bpic\.twitter\.com/)[!-~]*", re.IGNORECASE)
_MOST_LINKS = 20
# A path may go on in another script, but Chinese and Japanese text follows a link without a space.
_WHOLE_LINK = re.compile(r"(?i:https?://|(?<![a-z0-9])www\.)[^\s<>\"\u2000-\u2bff\u3000-\U0010ffff]+")
_CUT_OFF = re.compile(r"…| \.\.\.\s*$")
_TRACKING = re.compile(
    r"(utm|mc|pk|mtm|hsa|ns|at|ref|share|wt)[_.].*|_.*|.*clid|[gw]braid|igsh(id)?|mibextid|rdid|s?ref|referr?er"
    r"|si|source|src|from|feature|share|amp|cmpid|ocid|ncid|smid|xtor|ito|mkt_tok|spm|campaign|sfnsn|outputtype"
)
# Beside a path that names the article itself, only parameters such as these choose another.
_CHOOSING = re.compile(r"(article|story|post|news|item|page|video|doc)?_?id|[pvq]")
_ARTICLE_PATH = re.compile(r"/[^/]*\w-\w[^/]*$|/status/\d+$")
_FRONT_PAGE = re.compile(r"(/[a-z]{2}([-_][a-z]{2})?)?(/(index|home|default|news)(\.\w+)?)?", re.IGNORECASE)
# There an account's page is its front page.
_ACCOUNT_PAGE = re.compile(
    r"(x\.com|t\.me|(facebook|instagram|youtube|tiktok)\.com|bsky\.app/profile)/[^/?]+"
)
_SAME_HOST = {"twitter.com": "x.com", "fb.com": "facebook.com", "telegram.me": "t.me"}
# Each with the parameter that holds the real address.
_REDIRECTORS = {"l.facebook.com/l.php": "u", "lm.facebook.com/l.php": "u", "google.com/url": "q"}


def pages_linked(text: str | None, links: Iterable[str] = ()) -> list[str]:
    """Without front pages, and without links that a platform has cut short."""
    plain = legible(text) if text and _WHOLE_LINK.search(text) else ""
    whole = [
        link[0].rstrip(".,;:!?')]*")
        for link in _WHOLE_LINK.finditer(plain)
        if not (link[0].endswith("...") or _CUT_OFF.match(plain, link.end()))
    ]
    return list(dict.fromkeys(filter(None, map(page_of, [*links, *whole]))))[:_MOST_LINKS]


def page_of(link: str) -> str | None:
    """The same for every spelling of an address. None for a front page, and for what is no web address."""
    with suppress(ValueError):
        host, path, query = _split(link)
        if target := query.get(_REDIRECTORS.get(host + path)):
            host, path, query = _split(target)
        return _page(host, path, query)
    return None


def _split(link: str) -> tuple[str, str, dict]:
    parts = urlsplit(link.strip() if re.match(r"\s*\w+:", link) else f"https://{link.strip()}")
    if parts.scheme not in ("http", "https") or "." not in (parts.hostname or ""):
        raise ValueError("no web address")
    host = re.sub(r"^(www\d?|m|mobile|amp)\.(?=.*\.)", "", str(parts.hostname).rstrip("."))
    path = unquote(parts.path).rstrip("/").removesuffix("/amp")
    return _SAME_HOST.get(host, host), path, dict(parse_qsl(parts.query))


def _page(host: str, path: str, query: dict[str, str]) -> str | None:
    if host == "youtu.be":
        host, path, query = "youtube.com", "/watch", {"v": path[1:]}
    # A parameter may have been escaped as HTML twice.
    query = {name.lower().removeprefix("amp;"): value for name, value in query.items()}
    if _ARTICLE_PATH.search(path) or host == "youtube.com":
        query = {name: value for name, value in query.items() if _CHOOSING.fullmatch(name)}
    kept = sorted((name, value) for name, value in query.items() if not _TRACKING.fullmatch(name))
    is_front = _FRONT_PAGE.fullmatch(path) or _ACCOUNT_PAGE.fullmatch(host + path)
    if is_front and not any(_CHOOSING.fullmatch(name) or name.endswith("id") for name, _ in kept):
        return None
    # Wikipedia's pages may end in a bracket, and so may the sentence around a link.
    page = f"{host}{path}?{urlencode(kept)}" if kept else host + path.rstrip(")")
    return page.encode(errors="replace").decode()
