"""The openings and end cards that an app or a channel puts on all of its videos."""

from collections.abc import Sequence

_LONGEST_BUMPER = 5


def may_be_bumper(seconds: float, all_frames: Sequence[float]) -> bool:
    """Whether the frame at this time lies at an end of a video that has other frames between its ends."""

    def is_at_an_end(time: float) -> bool:
        return not _LONGEST_BUMPER < time < max(all_frames) - _LONGEST_BUMPER

    return is_at_an_end(seconds) and not all(map(is_at_an_end, all_frames))
