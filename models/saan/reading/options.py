"""How a command reads its posts."""

from dataclasses import dataclass, field

from saan.content.pictures.access import PictureAccess
from saan.reading.columns import Columns


@dataclass(frozen=True)
class LabelValues:
    """What the user says that a file's labels mean. Posts with a `skipped` label count as unlabelled."""

    fake: tuple[str, ...] = ()
    real: tuple[str, ...] = ()
    skipped: tuple[str, ...] = ()


@dataclass(frozen=True)
class ReadOptions:
    columns: Columns = field(default_factory=Columns)
    pictures: PictureAccess = field(default_factory=PictureAccess)
    limit: int | None = None
    labels: LabelValues = field(default_factory=LabelValues)
