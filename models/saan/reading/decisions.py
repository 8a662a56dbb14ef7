"""Reviewers' saved decisions, as labelled posts."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, Field, ValidationError

from saan.config import first_problem
from saan.content.pictures.access import PictureAccess
from saan.content.pictures.values import picture_sources
from saan.content.video.animation import animation_of
from saan.errors import RowError, SaanError
from saan.limits import MAX_FRAMES
from saan.reading.columns import Columns
from saan.reading.originals import PicturesOfRow, ScoredInput
from saan.reading.posts import UNSEEN, Check, Post
from saan.reading.reader import PostFile

# The page of saan 0.1 cut texts here, so only this much tells two decisions' posts apart.
_TEXT_COMPARED = 2000
# Of two decisions at one moment the higher stands, and an unsure or withdrawn one is higher still.
_SEVERITY: dict[str | None, int] = {"real": 0, "debunks": 0, "fake": 1}
_DataUri = Annotated[str, Field(pattern=r"^data:")]


class DecidedPicture(BaseModel):
    hash: str
    # Where the page showed a near copy from the same repost group, that one's hash.
    shown_as: str | None = None
    # The page's copy, which a file holds once: on the first line that needs it.
    data: _DataUri | None = None
    # Of a video, the frames that the page showed.
    frames: list[_DataUri] = Field(default=[], max_length=MAX_FRAMES)

    def page_copy(self) -> tuple[bytes | str | RowError, ...]:
        """A video's frames come as one animation."""
        frames = [frame for frame in picture_sources(self.frames) if isinstance(frame, bytes)]
        try:
            return (animation_of(frames),) if frames else picture_sources(self.data)
        except RowError as error:
            return (error.detached(),)


class Decision(BaseModel):
    """One line of the file that the review page saves."""

    id: str | None = None
    text: str | None = None
    # None withdraws an earlier decision.
    label: str | None
    source_file: str
    source_row: int = Field(ge=0)
    image_column: str | tuple[str, ...] | None = None
    platform: str | None = None
    encoding: str | None = None
    image_root: str | None = None
    picture_hash: str | None
    pictures: list[DecidedPicture] | None = None
    decided_at: datetime | None = None
    story: str | None = None
    repost_group: str | None = None
    # Whether the reviewer was shown its wording and pictures.
    seen: bool = True
    reviewer: str | None = None
    marked_alone: bool = False
    marked_apart: bool = False
    note: str | None = None
    note_by: str | None = None
    noted_at: datetime | None = None
    note_on: str | None = None

    @property
    def post(self) -> tuple:
        return post_identity(self.source_file, self.source_row, self.id, self.picture_hash, self.text)

    @property
    def is_only_a_note(self) -> bool:
        return bool(self.noted_at) and not (self.label or self.decided_at)

    @property
    def precedence(self) -> tuple:
        """Of the decisions on one post, the highest stands."""
        return self.seen, self.time, _SEVERITY.get(self.label, 2)

    @property
    def time(self) -> datetime:
        time = self.decided_at or datetime.min
        return time if time.tzinfo else time.replace(tzinfo=UTC)

    @property
    def all_pictures(self) -> list[DecidedPicture]:
        if self.pictures or not self.picture_hash:
            return self.pictures or []
        return [DecidedPicture(hash=self.picture_hash)]


def post_identity(file: str, row: int, post_id: str | None, picture: str | None, text: str | None) -> tuple:
    """A file's name and row are not enough, since each night's input may have the same name."""
    return file, row, post_id, picture, (text or "")[:_TEXT_COMPARED]


def decided_posts(files: Iterable[PostFile], access: PictureAccess) -> Iterator[Post]:
    """Each decided post once, with its latest label. A withdrawn decision is "unsure".

    A post that no reviewer saw has the error `UNSEEN`, and neither label nor content.
    A picture is the original if its input still holds it, and else the copy in the decisions.
    """
    found = [(decision, file) for file in files for decision in decisions_in(file)]
    copies = {
        picture.shown_as or picture.hash: picture
        for decision, _ in found
        for picture in decision.all_pictures
        if picture.data or picture.frames
    }
    found.sort(key=lambda pair: pair[0].precedence)
    latest = {decision.post: (decision, file) for decision, file in found if not decision.is_only_a_note}
    by_input = defaultdict[ScoredInput, dict[int, list[Decision]]](dict)
    for decision, file in latest.values():
        if not decision.seen:
            yield Post(id=decision.id, error=RowError(UNSEEN))
            continue
        if not decision.all_pictures:
            yield _post(decision, ())
            continue
        beside = Path(file.file.folder)
        columns = Columns(
            image=decision.image_column, platform=decision.platform or "none", encoding=decision.encoding
        )
        source = ScoredInput(decision.source_file, columns, decision.image_root, beside)
        by_input[source].setdefault(decision.source_row, []).append(decision)
    for source, by_row in by_input.items():
        yield from _with_pictures(source, by_row, copies, access)


def _with_pictures(
    source: ScoredInput,
    by_row: dict[int, list[Decision]],
    copies: Mapping[str, DecidedPicture],
    access: PictureAccess,
) -> Iterator[Post]:
    def posts_at(row: int, originals: PicturesOfRow) -> Iterator[Post]:
        for decision in by_row.pop(row):
            pictures: list[bytes | str | RowError] = []
            for picture in decision.all_pictures:
                if picture.hash in originals.found:
                    pictures.append(originals.found[picture.hash])
                else:
                    copy = copies.get(picture.hash) or copies.get(picture.shown_as or "")
                    pictures += (copy and copy.page_copy()) or [originals.problem]
            yield _post(decision, pictures)

    try:
        for row, originals in source.pictures_at(list(by_row), access):
            yield from posts_at(row, originals)
    except SaanError as error:
        if all(decision.pictures is None for decisions in by_row.values() for decision in decisions):
            raise SaanError(f"These decisions hold no pictures, and so need their input. {error}") from error
        gone = PicturesOfRow({}, RowError("post's picture is neither in its decision nor in its input"))
        for row in list(by_row):
            yield from posts_at(row, gone)


def _post(decision: Decision, pictures: Iterable[bytes | str | RowError]) -> Post:
    post_key = hashlib.sha256(json.dumps(decision.post).encode()).hexdigest()[:16]
    check = Check("decision", decision.time if decision.decided_at else None, post_key=post_key)
    if decision.label == "debunks":
        # The post is sound, which says nothing for its story.
        check = replace(check, rating="debunks it")
    elif decision.label in ("fake", "real"):
        check = replace(check, story=decision.story)
    return Post(decision.text, tuple(pictures), id=decision.id, label=decision.label or "unsure", check=check)


def decisions_in(file: PostFile) -> Iterator[Decision]:
    for number, row in enumerate(file.records(), 1):
        if isinstance(row, RowError):
            raise SaanError(f"{file.file.name}: {row}.")
        try:
            yield Decision(**row)
        except ValidationError as error:
            raise SaanError(
                f"Decision {number} in {file.file.name} is not valid: {first_problem(error)}."
            ) from error
