"""Reddit: submissions and comments, from dumps or from the API's listings."""

import html
import re
from typing import Any

from saan.file_kinds import PICTURE_NAME, VIDEO_NAME
from saan.reading.platforms.platform import Content, Platform, Row, first, objects, scalar, strings, total
from saan.uris import is_web_address, site_of

_GONE = ("[removed]", "[deleted]")
_MARKDOWN_LINK = re.compile(r"\[([^\[\]]{0,500})\]\((https?://[^\s()]{1,2000})\)")
_MEDIA_SITES = ("i.redd.it", "v.redd.it", "preview.redd.it")
_VIDEOS = ("secure_media.reddit_video", "media.reddit_video", "preview.reddit_video_preview")


def _read(row: Row) -> dict[str, Any]:
    content = _content(row)
    for original in objects(row, "crosspost_parent_list"):
        shared = _content(original)
        # The two have their own addresses for one picture.
        content.pictures = [] if shared.pictures else content.pictures
        content.add(shared)
    return content.values() | {
        "id": scalar(row, "id"),
        "time": scalar(row, "created_utc"),
        "reach": total(row, ["score", "num_comments"]),
    }


def _content(post: Row) -> Content:
    texts = [
        text for name in ("title", "selftext", "body") for text in strings(post, name) if text not in _GONE
    ]
    content = Content([_MARKDOWN_LINK.sub(r"\1 \2 ", text) for text in texts])
    url = html.unescape(scalar(post, "url") or "")
    is_picture = site_of(url) == "i.redd.it" or PICTURE_NAME.search(url.partition("?")[0])
    previews = first(post, "preview.images.source.url")
    # Reddit's copy of another host's picture outlasts the original.
    is_original_best = is_picture and (site_of(url) == "i.redd.it" or not previews)
    content.pictures = _gallery(post) or ([url] if is_original_best else previews)
    videos = first(post, *(f"{video}.fallback_url" for video in _VIDEOS))
    content.pictures += videos or ([url] if VIDEO_NAME.search(url.partition("?")[0]) else [])
    is_own_page = url.endswith((scalar(post, "permalink") or url + "/", f"/gallery/{scalar(post, 'id')}"))
    if is_web_address(url) and not (is_picture or is_own_page or site_of(url) in _MEDIA_SITES):
        content.links.append(url)
    return content


def _gallery(post: Row) -> list[str]:
    """Also the pictures within a text, which have no order."""
    media = next(objects(post, "media_metadata"), {})
    names = strings(post, "gallery_data.items.media_id") or media
    return [url for name in names for url in first(media.get(name), "s.u", "s.gif")]


def posts_in_listing(listing: Row) -> list[Row]:
    children = (child for child in objects(listing, "data.children") if child.get("kind") != "more")
    return [post for child in children for post in objects(child, "data")]


REDDIT = Platform(
    marks=(("title", "selftext"), ("title", "subreddit", "url"), ("body", "subreddit"), ("body", "link_id")),
    fields=(
        *("id", "title", "selftext", "body", "url", "permalink", "created_utc", "score", "num_comments"),
        *(
            "preview",
            "gallery_data",
            "media_metadata",
            "media",
            "secure_media",
            "thumbnail",
            "crosspost_parent_list",
        ),
    ),
    text_fields=("title", "body"),
    picture_names=("preview.images.source.url", "url", "media_metadata"),
    read=_read,
)
