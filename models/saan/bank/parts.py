"""The parts of an encoded post, as signals take them."""

from dataclasses import dataclass, field

from saan.content.links import pages_linked
from saan.content.text import claim_of
from saan.encoders.features import Encoded, EncodedPost, Features


@dataclass(frozen=True, slots=True)
class Part:
    # "text", "link" or "picture".
    name: str
    # Parts with one key are the same to a signal, and an item with that key is an exact match.
    key: bytes
    # The cleaned words, or the page that is linked.
    text: str = ""
    features: Features = field(default_factory=dict)
    # The place of its picture in the post, from 1; and its time, in a video.
    picture: int | None = None
    seconds: float | None = None


def wordings(post: EncodedPost) -> list[Part]:
    if not post.text:
        return []
    return [Part("text", claim_of(post.post.text), post.cleaned_text, post.text.features)]


def links(post: EncodedPost) -> list[Part]:
    return [Part("link", page.encode(), page) for page in pages_linked(post.post.text, post.post.links)]


def pictures(post: EncodedPost) -> list[Part]:
    return [
        Part("picture", picture.key, features=picture.features, picture=place)
        for place, picture in enumerate(post.places, 1)
        if isinstance(picture, Encoded)
    ]
