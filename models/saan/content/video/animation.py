"""Frames as one file again, to stand in for a video that is gone."""

import io
from collections.abc import Sequence

from saan.content.pictures.decoding import decode_within
from saan.limits import MAX_VIDEO_PIXELS


def animation_of(frames: Sequence[bytes]) -> bytes:
    first, *others = (decode_within(frame, MAX_VIDEO_PIXELS) for frame in frames)
    file = io.BytesIO()
    later = [frame.resize(first.size) for frame in others]
    first.save(file, "WEBP", save_all=True, append_images=later, duration=1000, quality=90)
    return file.getvalue()
