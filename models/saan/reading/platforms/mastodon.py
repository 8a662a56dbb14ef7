"""Mastodon: statuses, whose content is HTML."""

import html
import re
from typing import Any

from saan.content.legible import text_of_html
from saan.reading.platforms.platform import Content, Platform, Row, first, objects, scalar, strings, total

_ANCHOR = re.compile(r"<a\s[^<>]*>")
_ADDRESS = re.compile(r'href="([^"]+)"')
_MENTION_OR_TAG = re.compile(r'(class|rel)="[^"]*\b(mention|hashtag|tag)\b')
# Shown only by programs that cannot show the quoted post.
_QUOTE_NOTE = re.compile(r'<p class="quote-inline">RE: (?=<a)')


def _read(row: Row) -> dict[str, Any]:
    status = next(objects(row, "reblog"), row)
    content = _content(status)
    for quoted in objects(status, "quote.quoted_status"):
        content.add(_content(quoted))
    return content.values() | {
        "id": scalar(row, "id"),
        "time": scalar(row, "created_at"),
        "reach": total(row, ["reblogs_count", "favourites_count", "replies_count", "quotes_count"]),
    }


def _content(status: Row) -> Content:
    markup = _QUOTE_NOTE.sub("<p>", scalar(status, "content") or "")
    # A deleted status comes with its source in place of its content.
    words = [text_of_html(markup)] if markup else strings(status, "text")
    texts = [*strings(status, "spoiler_text"), *words, *strings(status, "card.title")]
    anchors = (anchor for anchor in _ANCHOR.findall(markup) if not _MENTION_OR_TAG.search(anchor))
    links = [html.unescape(address) for anchor in anchors for address in _ADDRESS.findall(anchor)]
    content = Content(texts, links=links + strings(status, "card.url"))
    for media in objects(status, "media_attachments"):
        if media.get("type") in ("video", "gifv"):
            content.pictures += first(media, "preview_url") + first(media, "url", "remote_url")
        elif media.get("type") == "audio":
            content.pictures += first(media, "preview_url")
        else:
            # A server that does not keep other servers' files calls them unknown.
            names = (
                ("remote_url",) if media.get("type") == "unknown" else ("url", "preview_url", "remote_url")
            )
            content.pictures += first(media, *names)
    content.pictures += strings(status, "card.image")
    return content


MASTODON = Platform(
    marks=(("content", "media_attachments"), ("content", "spoiler_text"), ("content", "reblog")),
    fields=(
        *(
            "id",
            "content",
            "text",
            "spoiler_text",
            "media_attachments",
            "card",
            "reblog",
            "quote",
            "created_at",
        ),
        *("reblogs_count", "favourites_count", "replies_count", "quotes_count"),
    ),
    text_fields=("content",),
    picture_names=("media_attachments.preview_url", "media_attachments.url", "card.image"),
    read=_read,
)
