"""Adding labelled posts and checked claims to a bank, and taking out those whose label was withdrawn."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product
from pathlib import Path

from more_itertools import chunked, constrained_batches

from saan.bank import file as bank_file
from saan.bank.signals.claims import known_claim, sentence_feature
from saan.bank.signals.pictures import are_one_picture, clip_feature, known_picture
from saan.bank.store import Bank, Entry, KnownClaim, KnownPicture, open_bank
from saan.content.keys import picture_key
from saan.content.pictures.sources import CONCURRENT_DOWNLOADS, load_picture
from saan.content.text import claim_of, clean_text, storable
from saan.content.words import is_claim
from saan.encoders.pipeline import PostEncoder
from saan.encoders.runtime import Runtime
from saan.errors import RowError, SaanError
from saan.index.vectors import to_stored
from saan.inference.model import Model
from saan.outputs import holding
from saan.progress import progress_bar
from saan.reading.labelled import LabelledPosts
from saan.reading.posts import PictureSource, Post

# Posts are stored a step at a time, so an interrupted `add` keeps what it had done.
_CLAIMS_IN_A_STEP = 2048
_PICTURES_IN_A_STEP = 64
_TEXT_KEPT = 2000
_NO_LABEL = "not plainly labelled fake or real"


@dataclass
class Added:
    entries: int = 0
    pictures: int = 0
    claims: int = 0
    withdrawn: int = 0
    # The names of new entries whose id another entry had.
    renamed: list[str] = field(default_factory=list)
    skipped: Counter[str] = field(default_factory=Counter)

    @property
    def has_failed(self) -> bool:
        """A file of nothing but unsure decisions is sound, and may be added twice."""
        return not (self.entries or self.withdrawn) and bool(self.skipped.keys() - {_NO_LABEL})


def add_to_bank(folder: Path, posts: LabelledPosts, model: Model, runtime: Runtime) -> Added:
    """A new bank takes the model's picture tower, so that the model's scans encode a picture once."""
    with holding(folder / "add"):
        bank_file.create(folder, model.settings.config.encoders.clip)
        with open_bank(folder, writing=True) as bank:
            adder = _Adder(bank, posts.name, runtime)
            adder.add_missing_claims()
            with progress_bar("Adding", posts.count, "posts", show=runtime.show_progress) as bar:
                for step in constrained_batches(
                    posts.posts(), _CLAIMS_IN_A_STEP, get_len=_work, strict=False
                ):
                    adder.add(step)
                    bar.update(len(step))
    return adder.added


class _Adder:
    def __init__(self, bank: Bank, source: str, runtime: Runtime) -> None:
        self._bank, self._source, self._runtime = bank, source, runtime
        self.added = Added()

    def add_missing_claims(self) -> None:
        """Those of entries from format 1, which kept no words' embeddings."""
        for entries in chunked(self._bank.entries_without_known_claim(), _CLAIMS_IN_A_STEP):
            if claims := self._new_claims(entries):
                with self._bank.changing():
                    self._bank.put_claims(claims)

    def add(self, posts: Sequence[Post]) -> None:
        loaded = self._load(posts)
        hashes = {
            source: picture_key(data).hex() for source, data in loaded.items() if isinstance(data, bytes)
        }
        files = {hashes[source]: data for source, data in loaded.items() if isinstance(data, bytes)}
        pictures, entries = self._known_pictures(files), []
        for post in posts:
            own = [pictures[hashes[s]] if s in hashes else loaded[s] for s in post.sources]
            try:
                entries.append(self._entry(post, own))
            except RowError as error:
                self.added.skipped[error.reason] += 1
        readable = {name: known for name, known in pictures.items() if isinstance(known, KnownPicture)}
        labelled = [entry for entry in entries if entry.label]
        wanted = {name: files[name] for entry in labelled for name in entry.pictures}
        embeddings, claims = self._new_embeddings(wanted), self._new_claims(labelled)
        with self._bank.changing():
            for name, embedding in embeddings.items():
                self._bank.put_picture(readable[name], embedding)
            self._bank.put_claims(claims)
            self._bank.drop_unused([old for entry in entries for old in self._put(entry, readable)])
        self.added.pictures += len(embeddings)

    def _load(self, posts: Sequence[Post]) -> dict[PictureSource, bytes | RowError]:
        def load(source: PictureSource) -> bytes | RowError:
            try:
                return load_picture(*source, self._runtime.access)
            except RowError as error:
                return error.detached()

        sources = list(dict.fromkeys(source for post in posts for source in post.sources))
        with ThreadPoolExecutor(CONCURRENT_DOWNLOADS) as pool:
            return dict(zip(sources, pool.map(load, sources), strict=True))

    def _known_pictures(self, files: dict[str, bytes]) -> dict[str, KnownPicture | RowError]:
        def prepare(name: str) -> KnownPicture | RowError:
            try:
                return stored[name] or known_picture(files[name])
            except RowError as error:
                return error.detached()

        stored = {name: self._bank.picture(name) for name in files}
        with ThreadPoolExecutor(self._runtime.hardware.cores) as pool:
            return dict(zip(files, pool.map(prepare, files), strict=True))

    def _entry(self, post: Post, pictures: Sequence[object]) -> Entry:
        """Its label is empty if the post has none."""
        if post.error:
            raise post.error
        hashes = tuple(dict.fromkeys(p.hash for p in pictures if isinstance(p, KnownPicture)))
        problems = [picture for picture in pictures if isinstance(picture, RowError)]
        if problems and not hashes:
            raise problems[0]
        if not hashes and not is_claim(clean_text(post.text)):
            raise RowError("post has no picture, and too few words to be a claim")
        self.added.skipped.update(f"one {problem.reason}" for problem in problems)
        claim = claim_of(post.text)
        entry_id = post.id or hashlib.sha256("".join(hashes[:1]).encode() + claim).hexdigest()[:16]
        text = post.text and storable(post.text[:_TEXT_KEPT])
        url = storable((post.url or "").strip()) or None
        return Entry("", storable(entry_id), post.label or "", text, url, self._source, claim, hashes)

    def _put(self, entry: Entry, pictures: dict[str, KnownPicture]) -> list[Entry]:
        """Returns the entries that held the same post, whose place it takes."""
        earlier = [old for old in self._bank.namesakes(entry) if self._show_the_same(old, entry, pictures)]
        for old in earlier:
            self._bank.drop_entry(old)
        if not entry.label:
            self.added.withdrawn += len(earlier)
            self.added.skipped.update([] if earlier else [_NO_LABEL])
        elif earlier:
            self._bank.put_entry(entry._replace(name=earlier[0].name, url=entry.url or earlier[0].url))
        elif (name := self._bank.put_entry(entry)) != entry.id:
            self.added.renamed.append(name)
        self.added.entries += bool(entry.label)
        return earlier

    def _show_the_same(self, old: Entry, new: Entry, pictures: dict[str, KnownPicture]) -> bool:
        """A decision may hold a smaller copy of its post's picture."""
        if old.pictures == new.pictures:
            return True
        pairs = product(filter(None, map(self._bank.picture, old.pictures)), new.pictures)
        return any(are_one_picture(known, pictures[name]) for known, name in pairs)

    def _new_embeddings(self, files: dict[str, bytes]) -> dict[str, bytes]:
        new = [
            Post(pictures=(data,), id=name) for name, data in files.items() if not self._bank.picture(name)
        ]
        return _embeddings(self._picture_encoder, new) if new else {}

    def _new_claims(self, entries: Iterable[Entry]) -> list[KnownClaim]:
        words = {
            entry.claim.hex(): cleaned
            for entry in entries
            if is_claim(cleaned := clean_text(entry.text), is_caption=bool(entry.pictures))
            and not self._bank.has_claim(entry.claim)
        }
        self.added.claims += len(words)
        new = [Post(text, id=claim) for claim, text in words.items()]
        embeddings = _embeddings(self._sentence_encoder, new) if new else {}
        return [known_claim(bytes.fromhex(claim), words[claim], own) for claim, own in embeddings.items()]

    @cached_property
    def _picture_encoder(self) -> PostEncoder:
        return PostEncoder(clip_feature(self._bank.clip, self._runtime.hardware), self._runtime)

    @cached_property
    def _sentence_encoder(self) -> PostEncoder:
        return PostEncoder(sentence_feature(self._runtime.hardware), self._runtime)


def _embeddings(encoder: PostEncoder, posts: Sequence[Post]) -> dict[str, bytes]:
    """By id, the encoder's one feature of each post's picture or text."""
    found = {}
    for chunk in encoder.encode(posts):
        for post in chunk:
            if not (part := post.picture or post.text):
                raise SaanError(f"An entry could not be encoded: {post.post.error}.")
            [embedding] = part.features.values()
            found[post.post.id or ""] = to_stored(embedding.numpy())
    return found


def _work(post: Post) -> int:
    return max(1, len(post.sources) * _CLAIMS_IN_A_STEP // _PICTURES_IN_A_STEP)
