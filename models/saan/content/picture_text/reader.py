"""From a picture's file to the words in it."""

import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np

from saan.content.picture_text.finding import find_lines
from saan.content.picture_text.layout import Line, as_text, paragraphs, total_length
from saan.content.picture_text.networks import BUNDLED_RECOGNISER, Detector, LineReading, Recogniser, is_wide
from saan.content.pictures.decoding import decode_within

_DECODED_PIXELS = 2_000_000
# In line heights: some 450 Latin letters. Of more, the largest print is read.
_MOST_LENGTH = 200
_LEAST_CONFIDENCE = 0.85
# For each line height of a line's length. Print has about two.
_FEWEST_LETTERS = 0.8


class PictureTextReader:
    """`models` are further recognition models, as for other scripts. Any thread may call `read`."""

    def __init__(self, models: Sequence[Path] = ()) -> None:
        self._detector = Detector()
        self._recognisers = [Recogniser(model) for model in (BUNDLED_RECOGNISER, *models)]

    def read(self, picture: bytes) -> str:
        """With a line break after each line, and a blank line after each paragraph."""
        pixels = cv2.cvtColor(np.asarray(decode_within(picture, _DECODED_PIXELS)), cv2.COLOR_RGB2BGR)
        found = paragraphs(_largest_print(find_lines(pixels, self._detector)))
        legible = [self._read_paragraph(pixels, lines) for lines in found]
        return "\n\n".join(as_text(lines) for lines in legible if lines)

    def _read_paragraph(self, pixels: np.ndarray, lines: list[Line]) -> list[Line]:
        """Nothing if half is illegible: what seems legible in an unknown script is then chance."""
        legible, patience = [], total_length(lines) / 2
        for line in lines:
            strip = _straightened(pixels, line)
            readings = (recogniser.read(strip) for recogniser in self._recognisers)
            if plausible := [reading for reading in readings if _is_plausible(reading, line)]:
                best = max(plausible, key=lambda reading: reading.confidence)
                legible.append(Line(line.corners, best.text))
            elif (patience := patience - line.length) <= 0:
                return []
        return legible


def _is_plausible(reading: LineReading, line: Line) -> bool:
    """A network passes over the letters that it does not know, and is sure of the few marks that are left."""
    letters = [character for character in reading.text if unicodedata.category(character)[0] in "LMN"]
    filled = sum(2 if is_wide(letter) else 1 for letter in letters)
    return reading.confidence >= _LEAST_CONFIDENCE and filled >= _FEWEST_LETTERS * line.length


def _largest_print(lines: list[Line]) -> Iterator[Line]:
    room = float(_MOST_LENGTH)
    for paragraph in sorted(paragraphs(lines), key=lambda lines: -np.median([line.height for line in lines])):
        for line in paragraph:
            if line.length <= room:
                room -= line.length
                yield line


def _straightened(pixels: np.ndarray, line: Line) -> np.ndarray:
    width, height = max(round(line.width), 1), max(round(line.height), 1)
    upright = np.array([[0, 0], [width, 0], [width, height], [0, height]], np.float32)
    transform = cv2.getPerspectiveTransform(line.corners, upright)
    strip = cv2.warpPerspective(pixels, transform, (width, height), borderMode=cv2.BORDER_REPLICATE)
    runs_down = height > 1.5 * width  # As Chinese and Japanese may.
    return cv2.rotate(strip, cv2.ROTATE_90_COUNTERCLOCKWISE) if runs_down else strip
