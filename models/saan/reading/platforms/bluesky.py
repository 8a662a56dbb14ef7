"""Bluesky: post views, the items of a feed, and Jetstream's events."""

from typing import Any

from saan.reading.platforms.platform import Content, Platform, Row, first, objects, scalar, strings, total

_BLOB = "https://cdn.bsky.app/img/feed_fullsize/plain/{did}/{cid}@jpeg"


def _read(row: Row) -> dict[str, Any]:
    if commit := next(objects(row, "commit"), None):
        return _event(scalar(row, "did"), commit)
    post = next(objects(row, "post"), row)
    content = _record(next(objects(post, "record"), {"text": scalar(post, "record.text")}))
    for embed in objects(post, "embed"):
        content.add(_embed(embed))
    return content.values() | {
        "id": scalar(post, "uri"),
        "time": scalar(post, "record.createdAt", "indexedAt"),
        "reach": total(post, ["likeCount", "repostCount", "replyCount", "quoteCount"]),
    }


def _record(record: Row) -> Content:
    """The text shows a link cut short and without its scheme, where it would be taken for words."""
    text = (scalar(record, "text") or "").encode(errors="replace")
    links: list[str] = []
    facets = [facet for facet in objects(record, "facets") if strings(facet, "features.uri")]
    for facet in sorted(facets, key=lambda facet: -_offset(facet, "byteStart")):
        start, end = _offset(facet, "byteStart"), _offset(facet, "byteEnd")
        links[:0] = first(facet, "features.uri")
        if b"." in text[start:end] and b" " not in text[start:end]:
            text = text[:start] + links[0].encode(errors="replace") + text[end:]
    return Content([text.decode(errors="replace")], links=links)


def _offset(facet: Row, name: str) -> int:
    return int(total(facet, [f"index.{name}"]) or 0)


def _embed(embed: Row) -> Content:
    """A video is only a playlist here, so its thumbnail stands for it."""
    content = Content(strings(embed, "external.title"), links=strings(embed, "external.uri"))
    for picture in (*objects(embed, "images"), *objects(embed, "items"), embed):
        content.pictures += first(picture, "fullsize", "thumbnail", "thumb", "external.thumb")
    for media in objects(embed, "media"):
        content.add(_embed(media))
    for quoted in (*objects(embed, "record"), *objects(embed, "record.record")):
        for record in objects(quoted, "value"):
            content.add(_record(record))
        for inner in objects(quoted, "embeds"):
            content.add(_embed(inner))
    return content


def _event(did: str | None, commit: Row) -> dict[str, Any]:
    """An event holds the record alone, whose pictures are named by their hashes."""
    collection, content = scalar(commit, "collection"), Content()
    for record in objects(commit, "record") if collection == "app.bsky.feed.post" else ():
        content = _record(record)
        for embed in (*objects(record, "embed"), *objects(record, "embed.media")):
            blobs = (
                cid
                for name in ("images.image", "items.image", "external.thumb")
                for cid in strings(embed, f"{name}.ref.$link")
            )
            pictures = [_BLOB.format(did=did, cid=cid) for cid in blobs]
            content.add(Content(strings(embed, "external.title"), pictures, strings(embed, "external.uri")))
    address = f"at://{did}/{collection}/{scalar(commit, 'rkey')}"
    return content.values() | {"id": address, "time": scalar(commit, "record.createdAt")}


def posts_in_answer(answer: Row) -> list[Row]:
    return [*objects(answer, "posts"), *objects(answer, "feed")]


BLUESKY = Platform(
    marks=(
        ("uri", "record.text"),
        ("uri", "cid", "record"),
        ("post.uri", "post.record"),
        ("did", "commit.collection"),
    ),
    fields=(
        *("uri", "record", "embed", "indexedAt", "likeCount", "repostCount", "replyCount", "quoteCount"),
        *("post", "did", "commit"),
    ),
    text_fields=("record", "post", "commit"),
    picture_names=tuple(
        f"{start}embed.images.{size}" for start in ("", "post.") for size in ("fullsize", "thumb")
    ),
    read=_read,
)
