"""A claim, a picture or a bank's entries, as the rows that a history is searched with."""

from collections.abc import Iterator

import numpy as np
from more_itertools import chunked, flatten

from saan.bank.claims.search import Statement
from saan.bank.signals.claims import Claims
from saan.bank.signals.pdq import PdqHashes
from saan.bank.signals.pictures import Pictures
from saan.bank.store import Bank
from saan.bank.stored_pictures import decoded
from saan.config import Backbone
from saan.content.pictures.fingerprints import fingerprint
from saan.encoders.clip_image import ClipImage
from saan.encoders.encoder import Output
from saan.encoders.features import EncodedPost
from saan.encoders.miniatures import GREY_SIDE, Fingerprint, fingerprint_of
from saan.encoders.pipeline import PostEncoder
from saan.encoders.runtime import Runtime
from saan.errors import SaanError
from saan.index.matrix import Matrix
from saan.reading.posts import Post
from saan.stories.features import embedding_of, meaning_of, story_features
from saan.stories.pictures import fingerprint_rows, is_photo
from saan.stories.search import Query
from saan.stories.wordings import Vectoriser, stored_meaning


def text_query(text: str, runtime: Runtime) -> Query:
    post = _encoded(Post(text), story_features(runtime.hardware), runtime)
    assert post.text
    return Query(wordings=Vectoriser()(post.cleaned_text, meaning_of(post.cleaned_text, post.text))[None])


def picture_query(picture: str, clip: Backbone | None, runtime: Runtime) -> Query:
    """`clip` is the tower whose embeddings the history holds."""
    wanted = {"fingerprint": Output(Fingerprint(runtime.hardware, GREY_SIDE), "pixels")}
    if clip:
        wanted["clip_image"] = Output(ClipImage(runtime.hardware, clip), "embedding")
    [encoded] = _encoded(Post(pictures=(picture,)), wanted, runtime).pictures
    embeddings = np.frombuffer(embedding_of(encoded) if clip else b"", np.int8)[None]
    return Query(fingerprints=fingerprint_rows(fingerprint_of(encoded), 1), embeddings=embeddings, clip=clip)


def bank_query(bank: Bank) -> tuple[Query, list[str], list[str]]:
    """Of its fakes, from the embeddings that it holds. With the entry of each wording and picture."""
    of_wordings, of_pictures, vectoriser = list[str](), list[str](), Vectoriser()

    def wordings() -> Iterator[np.ndarray]:
        for items in chunked(bank.items_of_fakes(Claims.name), 1024):
            claims = Statement.all_of([indexed for _, indexed, _, _ in items])
            for (_, _, name, text), claim in zip(items, claims, strict=True):
                of_wordings.append(name)
                yield vectoriser(text or "", stored_meaning(text or "", claim.embedding))

    def fingerprints() -> Iterator[np.ndarray]:
        for key, _, name, _ in bank.items_of_fakes(Pictures.name):
            of_pictures.append(name)
            yield fingerprint_rows(fingerprint(decoded(bank, key.hex())), 1)

    def embeddings(fingerprints: Matrix) -> Iterator[np.ndarray]:
        for row, (_, indexed, _, _) in enumerate(bank.items_of_fakes(Pictures.name)):
            yield np.frombuffer(indexed, np.int8) * is_photo(fingerprints[np.array([row])][0])

    shown = Matrix(fingerprints())
    return Query(Matrix(wordings()), shown, Matrix(embeddings(shown)), bank.clip), of_wordings, of_pictures


def hash_query(bank: Bank) -> tuple[Query, list[str]]:
    """Of its fakes' PDQ hashes, with the entry of each."""
    entries = {key: name for key, _, name, _ in bank.items_of_fakes(PdqHashes.name)}
    hashes = Matrix(np.where(np.unpackbits(np.frombuffer(key, np.uint8)), 1, -1) for key in entries)
    return Query(hashes=hashes), list(entries.values())


def _encoded(post: Post, wanted: dict[str, Output], runtime: Runtime) -> EncodedPost:
    [encoded] = flatten(PostEncoder(wanted, runtime).encode([post]))
    if encoded.post.error:
        raise SaanError(f"There is nothing to search for: {encoded.post.error}.")
    return encoded
