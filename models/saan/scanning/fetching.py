"""Downloading ahead of time what a scan will need."""

from pathlib import Path

from saan.bank.matcher import Matcher
from saan.hardware import choose_hardware
from saan.inference.model import Model


def fetch_encoders(model: Model, bank: Path | None) -> None:
    """Loading them also shows that they are whole."""
    hardware = choose_hardware("cpu")
    wanted = model.features(hardware) | (Matcher(bank, hardware).wanted if bank else {})
    for encoder in {output.encoder for output in wanted.values()}:
        encoder.load()
