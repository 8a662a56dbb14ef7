"""Putting a post together again, once its distinct texts and pictures are encoded."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from saan.content.keys import text_key
from saan.content.picture_text.wordings import PictureWords, Wording, joined
from saan.encoders.encoder import Encoder, Output
from saan.encoders.features import Encoded, EncodedPost, Features
from saan.errors import RowError
from saan.limits import MAX_PICTURES
from saan.reading.posts import Post


@dataclass(frozen=True)
class Outputs:
    """What the encoders gave for a chunk's inputs, by key."""

    wanted: Mapping[str, Output]
    done: Mapping[Encoder, Mapping[bytes, Features | RowError]]

    def filled(self, part: Encoded | RowError) -> Encoded | RowError:
        """The part with its features, and those of its frames and views."""
        try:
            return part if isinstance(part, RowError) else self._filled(part)
        except RowError as error:
            return error.detached()

    def of_text(self, text: str) -> Encoded | RowError:
        return self.filled(Encoded(text_key(text), {}))

    def _filled(self, part: Encoded) -> Encoded:
        if frames := tuple(map(self._filled, part.frames)):
            return replace(part, features=frames[0].features, frames=frames)
        features = {}
        for name, (encoder, output) in self.wanted.items():
            if isinstance(found := self.done[encoder].get(part.key), RowError):
                raise found
            if found:
                features[name] = found[output]
        return replace(part, features=features, views=tuple(map(self._filled, part.views)))


def words_in(places: Sequence[Encoded | RowError]) -> list[PictureWords]:
    """Of each picture and frame that was read."""
    return [
        PictureWords(still.words, number, still.seconds)
        for number, place in enumerate(places, 1)
        if isinstance(place, Encoded)
        for still in place.stills
        if still.words is not None
    ]


def assemble(
    post: Post,
    cleaned: str,
    text: Encoded | RowError | None,
    places: list[Encoded | RowError],
    wordings: Mapping[Wording, Encoded | RowError],
) -> EncodedPost:
    """One unreadable picture among good ones is only noted. With no good one, the post has failed."""
    error = post.error
    if isinstance(text, RowError):
        error, text = error or text, None
    failures = [place for place in places if isinstance(place, RowError)]
    if places and len(failures) == len(places):
        error = error or max(failures, key=lambda failure: failure.retryable)
    if not places and not cleaned:
        error = error or RowError("post has neither words nor a picture")
    if len(post.pictures) > MAX_PICTURES:
        places.append(RowError("post has too many pictures", f"the first {MAX_PICTURES} are read"))
    words = words_in(places)
    return EncodedPost(
        replace(post, pictures=(), error=error),
        cleaned,
        text,
        tuple(places),
        joined(each.text for each in words) if words else None,
        tuple((wording, found) for wording, found in wordings.items() if isinstance(found, Encoded)),
    )
