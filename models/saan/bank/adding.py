"""Adding labelled posts and checked claims to a bank, and taking out those whose label was withdrawn."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from itertools import filterfalse
from pathlib import Path
from typing import TypeVar

from saan.bank.describing import Describer, in_steps
from saan.bank.entries import Entry
from saan.bank.opening import open_for_change
from saan.bank.revising import Reviser
from saan.bank.stored_pictures import StoredPicture, stored_picture, stored_video
from saan.bank.writer import BankWriter
from saan.content.keys import picture_key
from saan.content.links import pages_linked
from saan.content.pictures.pdq import parse_pdq
from saan.content.pictures.sources import CONCURRENT_DOWNLOADS, load_picture
from saan.content.text import claim_of, storable
from saan.content.video.containers import has_frames, looks_like_video
from saan.encoders.runtime import Runtime
from saan.errors import RowError
from saan.inference.model import Model
from saan.progress import progress_bar
from saan.reading.labelled import LabelledPosts
from saan.reading.posts import UNSEEN, PictureSource, Post

# As much as cleaning reads, so that an entry can be described again from what is stored.
_TEXT_KEPT = 2**16
_USUAL_FRAMES = 32
_NO_LABEL = "not plainly labelled fake or real"
_OUTDATED = "removed or decided again since"
_Input = TypeVar("_Input")
_Output = TypeVar("_Output")


@dataclass
class Added:
    entries: int = 0
    # By signal.
    new_items: Counter[str] = field(default_factory=Counter)
    withdrawn: int = 0
    # The names of new entries whose id another entry had.
    renamed: list[str] = field(default_factory=list)
    skipped: Counter[str] = field(default_factory=Counter)

    @property
    def has_failed(self) -> bool:
        """A file of nothing but unsure or old decisions is sound, and may be added twice."""
        problems = self.skipped.keys() - {_NO_LABEL, _OUTDATED, UNSEEN}
        return not (self.entries or self.withdrawn) and bool(problems)


def add_to_bank(
    folder: Path, posts: LabelledPosts, model: Model, runtime: Runtime, ocr_models: tuple[Path, ...] = ()
) -> Added:
    """A new bank takes the model's picture tower, so that the model's scans encode a picture once."""
    with open_for_change(folder, model.settings.config.encoders.clip) as bank:
        describer = Describer(bank, runtime, ocr_models)
        describer.catch_up()
        adder = _Adder(bank, describer, posts.name, runtime)
        with progress_bar("Adding", posts.count, "posts", show=runtime.show_progress) as bar:
            for step in in_steps(posts.posts(), _stills_expected):
                adder.add(step)
                bar.update(len(step))
        describer.write_shards()
    return adder.added


class _Adder:
    def __init__(self, bank: BankWriter, describer: Describer, source: str, runtime: Runtime) -> None:
        self._bank, self._describer, self._source, self._runtime = bank, describer, storable(source), runtime
        self.added = Added(new_items=describer.new_items)

    def add(self, posts: Sequence[Post]) -> None:
        posts, copies = self._with_pictures(posts)
        reviser = Reviser(self._bank, copies)
        if not (new := self._news(posts, reviser)):
            return
        signals = self._describer.signals
        labelled = [post if post.label else Post() for post, _ in new]
        described = self._describer.describe(self._describer.encode(labelled, signals), signals)
        with self._bank.changing():
            for (post, entry), keys in zip(new, described.keys, strict=True):
                problems = [picture.reason for picture in post.pictures if isinstance(picture, RowError)]
                earlier = reviser.same_posts(entry)
                if entry.label and not keys and not any(old.label for old in earlier):
                    self.added.skipped[
                        next(iter(problems), "post has no picture, and too few words to be a claim")
                    ] += 1
                    continue
                self.added.skipped.update(f"one {problem}" for problem in problems)
                if not reviser.is_outdated(entry, earlier):
                    stored = reviser.put(entry, earlier, self._describer.stored(keys, described))
                    self._count(stored, earlier)
                else:
                    self.added.skipped[_OUTDATED] += 1

    def _news(self, posts: Sequence[Post], reviser: Reviser) -> list[tuple[Post, Entry]]:
        """Without what would change nothing, so that a file which is added every night is encoded once."""
        new, waiting = [], set()
        for post in posts:
            try:
                entry = self._entry(post)
            except RowError as error:
                self.added.skipped[error.reason] += 1
                continue
            earlier = reviser.same_posts(entry)
            if entry.id in waiting or reviser.would_change(entry, earlier):
                new.append((replace(post, pdq=entry.pdq), entry))
                waiting.add(entry.id)
            elif not entry.label:
                self.added.skipped[_NO_LABEL] += 1
            elif reviser.is_outdated(entry, earlier):
                self.added.skipped[_OUTDATED] += 1
            else:
                self.added.entries += 1
        return new

    def _count(self, entry: Entry, earlier: Sequence[Entry]) -> None:
        standing = sum(old.label is not None for old in earlier)
        if entry.label:
            self.added.entries += 1
            self.added.renamed += (
                [entry.name] if entry.name and entry.name != entry.id and not standing else []
            )
        elif standing:
            self.added.withdrawn += standing
        else:
            self.added.skipped[_NO_LABEL] += 1

    def _with_pictures(self, posts: Sequence[Post]) -> tuple[list[Post], dict[str, StoredPicture]]:
        """The posts with each picture's bytes or problem; and by hash, copies of the new pictures."""

        def load(source: PictureSource) -> bytes:
            return load_picture(*source, self._runtime.access)

        def is_stored(data: bytes) -> bool:
            # Banks of formats 1 and 2 hold only the first frame of an animation.
            return bool(
                self._bank.is_frame(hashes[data]) if has_frames(data) else self._bank.jpeg(hashes[data])
            )

        def copy_of(data: bytes) -> StoredPicture:
            return (
                stored_video(hashes[data], self._describer.frames(data))
                if has_frames(data)
                else stored_picture(data)
            )

        loaded = _each(load, (source for post in posts for source in post.sources), CONCURRENT_DOWNLOADS)
        hashes = {data: picture_key(data).hex() for data in loaded.values() if isinstance(data, bytes)}
        copies = _each(copy_of, filterfalse(is_stored, hashes), self._runtime.hardware.cores)
        broken: dict[object, RowError] = {
            data: copy for data, copy in copies.items() if isinstance(copy, RowError)
        }
        whole = [
            replace(post, pictures=tuple(broken.get(loaded[s], loaded[s]) for s in post.sources))
            for post in posts
        ]
        return whole, {hashes[data]: copy for data, copy in copies.items() if isinstance(copy, StoredPicture)}

    def _entry(self, post: Post) -> Entry:
        if post.error:
            raise post.error
        pictures = tuple(
            dict.fromkeys(picture_key(data).hex() for data in post.pictures if isinstance(data, bytes))
        )
        claim, pdq, check = claim_of(post.text), tuple(dict.fromkeys(map(parse_pdq, post.pdq))), post.check
        # An id is made of whatever tells this post from another.
        distinguishing = "".join((pictures or pdq or post.links)[:1]) or (
            next(iter(pages_linked(post.text)), "") if claim == claim_of("") else ""
        )
        return Entry(
            id=storable(
                post.id or hashlib.sha256(storable(distinguishing).encode() + claim).hexdigest()[:16]
            ),
            label=post.label or None,
            claim=claim,
            text=post.text and storable(post.text[:_TEXT_KEPT]),
            url=_tidy(post.url),
            source=self._source,
            pictures=pictures,
            unread_pictures=sum(isinstance(picture, RowError) for picture in post.pictures),
            links=tuple(map(storable, post.links)),
            pdq=pdq,
            origin=check.origin,
            date=check.date,
            publisher=_tidy(check.publisher),
            title=_tidy(check.title),
            rating=_tidy(check.rating),
            post_key=check.post_key,
            story=_tidy(check.story),
            added_at=datetime.now(UTC),
        )


def _stills_expected(post: Post) -> int:
    return sum(_USUAL_FRAMES if looks_like_video(picture) else 1 for picture in post.pictures)


def _each(
    work: Callable[[_Input], _Output], inputs: Iterable[_Input], threads: int
) -> dict[_Input, _Output | RowError]:
    def attempt(value: _Input) -> _Output | RowError:
        try:
            return work(value)
        except RowError as error:
            return error.detached()

    distinct = list(dict.fromkeys(inputs))
    with ThreadPoolExecutor(threads) as pool:
        return dict(zip(distinct, pool.map(attempt, distinct), strict=True))


def _tidy(text: str | None) -> str | None:
    return storable((text or "").strip()[:_TEXT_KEPT]) or None
