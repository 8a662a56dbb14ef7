"""What a scoring run is asked to do."""

from dataclasses import dataclass, field
from pathlib import Path

from saan.config import RunOptions
from saan.content.pictures.access import PictureAccess
from saan.errors import SaanError
from saan.reading.columns import Columns
from saan.reasons import SIDE_REASONS


@dataclass(frozen=True)
class ScoreOptions(RunOptions):
    columns: Columns = field(default_factory=Columns)
    pictures: PictureAccess = field(default_factory=PictureAccess)
    prevalence: float | None = None
    threshold: float | None = None
    bank: Path | None = None
    match_threshold: float | None = None
    review_budget: int | None = None
    audit_share: float = 0.005
    claims_only: bool = False
    claim_threshold: float | None = None
    skip_reasons: tuple[str, ...] = ()
    # Whether the words in pictures are read. None reads them if the bank holds claims.
    picture_text: bool | None = None
    # RapidOCR recognition models for further scripts.
    ocr_models: tuple[Path, ...] = ()
    # Without stories, each repost group is one, and no history is kept.
    stories: bool = True
    # Set by a run, so that all of its workers see the bank as it was when the run began.
    bank_revision: int | None = None

    def __post_init__(self) -> None:
        for name in ("prevalence", "threshold"):
            if (value := getattr(self, name)) is not None and not 0 < value < 1:
                raise SaanError(f"{name} must lie between 0 and 1, not at {value}.")
        if unknown := set(self.skip_reasons) - set(SIDE_REASONS):
            raise SaanError(f"{unknown.pop()!r} is not one of the reasons {', '.join(SIDE_REASONS)}.")
