"""X: posts of API v2, as pages or with their expansions inlined, and those of API v1.1."""

import re
from collections.abc import Iterator
from typing import Any

from saan.reading.platforms.platform import Content, Platform, Row, first, objects, scalar, strings, total

_MEDIA_PAGE = re.compile(r"https?://(twitter|x)\.com/\w+/status/\d+/(photo|video)/")
_COUNTS = ("retweet_count", "quote_count", "reply_count", "like_count", "favorite_count")
# Enough for 360 lines, at which five minutes stay within the limit for a file.
_MOST_BITS_A_SECOND = 1_000_000


def _read(row: Row) -> dict[str, Any]:
    views = total(row, ["public_metrics.impression_count"])
    reactions = total(row, [*_COUNTS, *(f"public_metrics.{name}" for name in _COUNTS)])
    # A retweet carries its original's counts, and a group's reach is the sum of its posts'.
    is_retweet = any(_referenced(row, "retweeted")) or (scalar(row, "text", "full_text") or "").startswith(
        "RT @"
    )
    return _content(row).values() | {
        "id": scalar(row, "id_str", "id"),
        "time": scalar(row, "created_at"),
        "reach": None if is_retweet else views or reactions,
    }


def _content(tweet: Row) -> Content:
    content = _own_content(tweet)
    if (original := next(_referenced(tweet, "retweeted"), None)) and (whole := _content(original)).texts:
        # An answer holds the media of only one of the two, as it holds a quoted post only under the retweet.
        whole.pictures = whole.pictures or content.pictures
        content = whole
    for quoted in _referenced(tweet, "quoted"):
        content.add(_own_content(quoted))
    return content


def _referenced(tweet: Row, kind: str) -> Iterator[Row]:
    yield from objects(tweet, f"{kind}_status")
    yield from (other for other in objects(tweet, "referenced_tweets") if other.get("type") == kind)


def _own_content(tweet: Row) -> Content:
    content = Content(first(tweet, "note_tweet.text", "extended_tweet.full_text", "full_text", "text"))
    places = ("attachments", "extended_tweet.extended_entities", "extended_entities", "entities")
    for media in next(filter(None, (list(objects(tweet, f"{place}.media")) for place in places)), []):
        content.pictures += first(media, "media_url_https", "media_url", "url", "preview_image_url")
        content.pictures += _video(media)
    for place in ("note_tweet.entities.urls", "extended_tweet.entities.urls", "entities.urls"):
        for link in objects(tweet, place):
            addresses = first(link, "unwound_url", "unwound.url", "expanded_url")
            if not any(map(_MEDIA_PAGE.match, addresses)):
                content.add(Content(strings(link, "title"), first(link, "images.url"), addresses))
    return content


def _video(media: Row) -> list[str]:
    def bit_rate(variant: Row) -> float:
        return total(variant, ["bit_rate", "bitrate"]) or 0

    variants = [*objects(media, "variants"), *objects(media, "video_info.variants")]
    files = sorted((v for v in variants if v.get("content_type") == "video/mp4"), key=bit_rate)
    small = [variant for variant in files if bit_rate(variant) <= _MOST_BITS_A_SECOND]
    return first(small[-1:] or files, "url")


def posts_in_page(page: Row) -> list[Row]:
    """The posts of an API's answer, with the media and posts from its `includes` inlined."""
    media = {scalar(item, "media_key"): item for item in objects(page, "includes.media")}
    included = {scalar(tweet, "id"): tweet for tweet in objects(page, "includes.tweets")}

    def inlined(tweet: Row, depth: int) -> Row:
        tweet = dict(tweet)
        if keys := strings(tweet, "attachments.media_keys"):
            attachments = next(objects(tweet, "attachments"), {})
            tweet["attachments"] = {**attachments, "media": [media[key] for key in keys if key in media]}
        if depth and (others := list(objects(tweet, "referenced_tweets"))):
            wholes = ({**other, **included.get(scalar(other, "id"), {})} for other in others)
            tweet["referenced_tweets"] = [inlined(whole, depth - 1) for whole in wholes]
        return tweet

    return [inlined(tweet, depth=2) for tweet in objects(page, "data")]


X = Platform(
    marks=(
        *(("text", mark) for mark in ("referenced_tweets", "edit_history_tweet_ids", "note_tweet")),
        *(("text", mark) for mark in ("attachments.media_keys", "attachments.media.url", "public_metrics")),
        ("text", "public_metrics.retweet_count"),
        ("id_str", "entities"),
    ),
    fields=(
        *(
            "id",
            "id_str",
            "text",
            "full_text",
            "note_tweet",
            "extended_tweet",
            "created_at",
            "public_metrics",
        ),
        *(
            "attachments",
            "entities",
            "extended_entities",
            "referenced_tweets",
            "retweeted_status",
            "quoted_status",
        ),
        *_COUNTS,
    ),
    text_fields=("text", "full_text"),
    picture_names=("attachments.media.url", "attachments.media.preview_image_url"),
    read=_read,
)
