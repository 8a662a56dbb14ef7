"""What a scoring run is asked to do."""

from dataclasses import dataclass, field
from pathlib import Path

from saan.data.columns import Columns
from saan.data.picture_sources import PictureAccess
from saan.errors import SaanError


@dataclass(frozen=True)
class ScoreOptions:
    device: str = "auto"
    precision: str = "auto"
    batch_size: int | None = None
    cache_gib: float = 10
    columns: Columns = field(default_factory=Columns)
    pictures: PictureAccess = field(default_factory=PictureAccess)
    prevalence: float | None = None
    threshold: float | None = None
    bank: Path | None = None
    match_threshold: float | None = None
    review_budget: int | None = None
    audit_share: float = 0.005

    def __post_init__(self) -> None:
        for name in ("prevalence", "threshold"):
            if (value := getattr(self, name)) is not None and not 0 < value < 1:
                raise SaanError(f"{name} must lie between 0 and 1, not at {value}.")
