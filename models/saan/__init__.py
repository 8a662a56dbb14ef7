"""Label posts fake or real with the Similarity-Aware Attention Network. docs/python.md describes the API."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from saan.content.pictures.access import PictureAccess
    from saan.errors import SaanError
    from saan.inference.model import Model, load_model
    from saan.inference.options import ScoreOptions
    from saan.reading.columns import Columns
    from saan.scanning.table_scorer import TableScorer

__all__ = ["Columns", "Model", "PictureAccess", "SaanError", "ScoreOptions", "TableScorer", "load_model"]

_HOMES = {
    "Columns": "reading.columns",
    "Model": "inference.model",
    "PictureAccess": "content.pictures.access",
    "SaanError": "errors",
    "ScoreOptions": "inference.options",
    "TableScorer": "scanning.table_scorer",
    "load_model": "inference.model",
}


def __getattr__(name: str) -> Any:
    # Imported on first use, since torch takes seconds to load.
    if name not in _HOMES:
        raise AttributeError(f"module 'saan' has no attribute {name!r}")
    return getattr(import_module(f"saan.{_HOMES[name]}"), name)
