"""A row of a scored file, and the input that it came from."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

import pyarrow as pa

from saan.reading.columns import Roles
from saan.reading.decisions import post_identity
from saan.reading.posts import Post
from saan.reading.storage import unescaped
from saan.scanning.output.destination import Provenance, Scoring, Source
from saan.stories.history import FOLDER


@dataclass(frozen=True, eq=False)
class Origin:
    """One input of one scored file, whose rows there begin at `start`."""

    scored: Path
    start: int
    source: Source
    provenance: Provenance

    def columns(self, roles: Roles, present: Collection[str]) -> dict[str, str]:
        """The input's name of each of the scored file's columns that these roles read."""
        renamed = self.provenance.renamed
        inputs = {name: name for name in present if name not in renamed} | {
            new: old for old, new in renamed.items()
        }
        wanted = roles.columns(set(inputs.values()))
        return {name: old for name, old in inputs.items() if old in wanted}

    def posts(self, batch: pa.RecordBatch, roles: Roles) -> list[Post]:
        """These rows of the scored file as posts, as far as the roles go."""
        columns = self.columns(roles, batch.schema.names)
        rows = (
            batch.select(list(columns)).rename_columns(list(columns.values())).to_pylist()
            if columns
            else [{}] * len(batch)
        )
        return [roles.post(row) for row in rows]

    @property
    def history(self) -> Path | None:
        """An output folder's own history is moved and copied with it."""
        if (recorded := self.provenance.history) is None:
            return None
        beside = self.scored.with_name(FOLDER)
        return beside if Path(recorded).name == FOLDER and beside.is_dir() else Path(unescaped(recorded))

    @property
    def run(self) -> str:
        """A file of saan 0.2 or older does not name its run, and counts as one."""
        return self.provenance.run or str(self.scored)

    @property
    def shown_roles(self) -> Roles:
        return self.source.post_roles.only("id", "text", "time", "reach")


@dataclass(frozen=True, slots=True)
class Scores:
    """A row's score columns. Those with defaults are missing from older files."""

    status: str
    predicted_label: str | None
    p_fake: float | None
    error: str | None
    model_id: str
    review_reason: str | None
    repost_group: str
    picture_hash: str | None
    match_id: str | None
    match_label: str | None
    p_claim: float | None = None
    picture_hashes: list[str | None] | None = None
    scored_picture: int | None = None
    picture_error: str | None = None
    match_picture: int | None = None
    claim_match_id: str | None = None
    claim_match_label: str | None = None
    claim_match_url: str | None = None
    matches: list[dict[str, Any]] | None = None
    picture_text: str | None = None
    match_score: float | None = None
    claim_match_score: float | None = None
    story: str | None = None
    earlier_use: dict[str, Any] | None = None
    audit_chance: float | None = None


@dataclass(frozen=True, slots=True, eq=False)
class ScoredPost:
    origin: Origin
    # In its input, from 0.
    row: int
    id: str | None
    text: str | None
    scores: Scores
    time: datetime | None = None
    reach: float | None = None

    @property
    def story(self) -> str:
        return self.scores.story or self.scores.repost_group

    @property
    def identity(self) -> tuple:
        """The same as that of a decision on it."""
        first_picture = next(iter(self.pictures), None)
        return post_identity(self.origin.source.location, self.row, self.id, first_picture, self.text)

    @property
    def scoring(self) -> Scoring:
        return self.origin.provenance.scoring_of(self.row)

    @property
    def pictures(self) -> list[str]:
        """The hashes of those that could be read."""
        return [picture for picture in self.scores.picture_hashes or [self.scores.picture_hash] if picture]

    @property
    def reasons(self) -> list[str]:
        return self.scores.review_reason.split(",") if self.scores.review_reason else []

    @property
    def moments(self) -> list[tuple[str | None, float]]:
        """The video and the time of each match in a frame."""
        timed = (match for match in self.scores.matches or () if match["seconds"] is not None)
        return [(self.picture_at(match["picture"]), match["seconds"]) for match in timed]

    def picture_at(self, place: int | None) -> str | None:
        """Places count from 1. Without one, the first picture that could be read."""
        if place and self.scores.picture_hashes:
            return self.scores.picture_hashes[place - 1]
        return self.scores.picture_hash
