"""Lines of text in the order in which they are read: paragraph by paragraph, so that columns do not mix."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

# In line heights.
_WIDEST_LINE_GAP = 0.55
_WIDEST_WORD_GAP = 0.8
_LARGEST_SIZE_RATIO = 1.6


@dataclass(frozen=True, eq=False)
class Line:
    """Its corners are float32 [4, 2], clockwise from the top left."""

    corners: np.ndarray
    text: str = ""

    @cached_property
    def width(self) -> float:
        return float(np.linalg.norm(self.corners[1] - self.corners[0]))

    @cached_property
    def height(self) -> float:
        return float(np.linalg.norm(self.corners[3] - self.corners[0]))

    @cached_property
    def length(self) -> float:
        """In its own heights, each of which holds about two Latin letters or one Chinese character."""
        return max(self.width, self.height) / max(min(self.width, self.height), 1)

    @cached_property
    def left(self) -> float:
        return float(self.corners[:, 0].min())

    @cached_property
    def right(self) -> float:
        return float(self.corners[:, 0].max())

    @cached_property
    def middle(self) -> float:
        return float(self.corners[:, 1].mean())


def total_length(lines: Iterable[Line]) -> float:
    return sum(line.length for line in lines)


def paragraphs(lines: Iterable[Line]) -> list[list[Line]]:
    found: list[list[Line]] = []
    for line in sorted(lines, key=lambda line: line.middle):
        touched = [
            number for number, above in enumerate(found) if any(_adjoin(other, line) for other in above)
        ]
        if not touched:
            found.append([line])
            continue
        for number in reversed(touched[1:]):
            found[touched[0]] += found.pop(number)
        found[touched[0]].append(line)
    return found


def as_text(paragraph: Iterable[Line]) -> str:
    rows: list[list[Line]] = []
    for line in sorted(paragraph, key=lambda line: line.middle):
        if rows and _share_a_row(rows[-1][0], line):
            rows[-1].append(line)
        else:
            rows.append([line])
    return "\n".join(" ".join(line.text for line in sorted(row, key=lambda line: line.left)) for row in rows)


def _share_a_row(first: Line, second: Line) -> bool:
    return abs(first.middle - second.middle) < min(first.height, second.height) / 2


def _adjoin(first: Line, second: Line) -> bool:
    smaller, larger = sorted((first.height, second.height))
    across = max(first.left, second.left) - min(first.right, second.right)
    if _share_a_row(first, second):
        return across < _WIDEST_WORD_GAP * larger
    down = abs(first.middle - second.middle) - (smaller + larger) / 2
    return across < 0 and down < _WIDEST_LINE_GAP * smaller and larger < _LARGEST_SIZE_RATIO * smaller
