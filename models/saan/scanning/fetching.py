"""Downloading ahead of time what a scan will need."""

from contextlib import ExitStack
from pathlib import Path

from saan.encoders.runtime import make_runtime
from saan.inference.model import Model
from saan.inference.options import ScoreOptions
from saan.scanning.banks import open_matcher
from saan.stories.features import story_features


def fetch_encoders(model: Model, bank: Path | None) -> None:
    """Loading them also shows that they are whole."""
    options = ScoreOptions(device="cpu", bank=bank)
    runtime = make_runtime(options, options.pictures)
    with ExitStack() as resources:
        wanted = (
            model.features(runtime.hardware)
            | story_features(runtime.hardware)
            | (open_matcher(options, runtime, resources).wanted if bank else {})
        )
    for encoder in {output.encoder for output in wanted.values()}:
        encoder.load()
