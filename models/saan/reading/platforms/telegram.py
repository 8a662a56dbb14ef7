"""Telegram: the messages of a chat, as Telegram Desktop exports them."""

from typing import Any

from saan.content.pictures.values import picture_sources
from saan.errors import RowError
from saan.file_kinds import PICTURE_NAME, VIDEO_NAME
from saan.reading.cells import as_words
from saan.reading.platforms.platform import Content, Platform, Row, objects, scalar, strings, total


def _read(row: Row) -> dict[str, Any]:
    # A service message notes a pin, a new member or a chat's new photo.
    content = Content() if row.get("type") == "service" else _content(row)
    return content.values() | {
        "id": scalar(row, "id"),
        # `date` is in the zone of whoever made the export.
        "time": scalar(row, "date_unixtime", "date"),
        "reach": total(row, ["views"]) or total(row, ["reactions.count"]),
    }


def _content(message: Row) -> Content:
    try:
        text = as_words(message.get("text"), "") or ""
    except RowError:
        text = ""
    content = Content([text, *strings(message, "poll.question")], _saved(message, "photo"))
    for piece in (
        objects(message, "text_entities") if message.get("text_entities") else objects(message, "text")
    ):
        content.links += strings(piece, "text" if piece.get("type") == "link" else "href")
    files, kind = _saved(message, "file"), scalar(message, "mime_type") or ""
    if kind.startswith("video/") or any(map(VIDEO_NAME.search, files)):
        content.pictures += _saved(message, "thumbnail") + files
    elif files and (kind.startswith("image/") or PICTURE_NAME.search(files[0])):
        content.pictures += files
    else:
        content.pictures += _saved(message, "thumbnail")
    return content


def _saved(message: Row, name: str) -> list[str]:
    """In place of a file that it left out, an export has a note."""
    return [path for path in strings(message, name) if picture_sources(path)]


TELEGRAM = Platform(
    marks=(("text", "text_entities"), ("text", "date_unixtime"), ("text", "type", "date", "from_id")),
    fields=(
        *("id", "type", "text", "text_entities", "poll", "date", "date_unixtime", "views", "reactions"),
        *("photo", "file", "thumbnail", "mime_type", "media_type"),
    ),
    text_fields=("text",),
    picture_names=("photo", "file", "thumbnail"),
    read=_read,
)
