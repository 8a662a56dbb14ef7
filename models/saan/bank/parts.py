"""The parts of an encoded post, as signals take them."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from saan.content.links import pages_linked
from saan.content.text import claim_of
from saan.content.video.bumpers import may_be_bumper
from saan.encoders.features import Encoded, EncodedPost, Features


@dataclass(frozen=True, slots=True)
class Part:
    # "text", "picture_text", "all_text" for those two together, "link" or "picture".
    name: str
    # Parts with one key are the same to a signal, and an item with that key is an exact match.
    key: bytes
    # The cleaned words, or the page that is linked.
    text: str = ""
    features: Features = field(default_factory=dict)
    # The place of its picture in the post, from 1; and its time, in a video.
    picture: int | None = None
    seconds: float | None = None
    may_be_bumper: bool = False


def wordings(post: EncodedPost) -> list[Part]:
    """The caption, the words in its pictures, and both together."""
    in_pictures = [
        Part(
            "all_text" if has_caption else "picture_text",
            claim_of(text),
            text,
            encoded.features,
            place,
            seconds,
        )
        for (text, has_caption, place, seconds), encoded in post.picture_wordings
    ]
    if not post.text:
        return in_pictures
    return [Part("text", claim_of(post.post.text), post.cleaned_text, post.text.features), *in_pictures]


def wordings_of_entry(post: EncodedPost) -> list[Part]:
    """A verdict is on the caption or on the picture's words. Both together would only repeat them."""
    return [wording for wording in wordings(post) if wording.name != "all_text"]


def links(post: EncodedPost) -> list[Part]:
    return [Part("link", page.encode(), page) for page in pages_linked(post.post.text, post.post.links)]


def pictures(post: EncodedPost) -> list[Part]:
    files = ((place, file) for place, file in enumerate(post.places, 1) if isinstance(file, Encoded))
    return [part for place, file in files for part in _stills(file, place)]


def _stills(file: Encoded, place: int) -> Iterator[Part]:
    """A video's first frame goes under the key of the file, so that the very same file is an exact match."""
    times = [frame.seconds or 0 for frame in file.frames]
    for number, still in enumerate(file.stills):
        at_an_end = still.seconds is not None and may_be_bumper(still.seconds, times)
        yield Part(
            "picture", still.key if number else file.key, "", still.features, place, still.seconds, at_an_end
        )
