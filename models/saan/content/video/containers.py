"""Telling a video or an animation from a still picture, and a whole video from one that is cut off."""

from saan.content.pictures.decoding import is_animation
from saan.file_kinds import VIDEO_NAME, VIDEO_START

_MATROSKA_SEGMENT = b"\x18\x53\x80\x67"
_MEDIA_BOXES = (b"mdat", b"moov", b"moof")


def has_frames(data: bytes) -> bool:
    return bool(VIDEO_START.match(data)) or is_animation(data)


def looks_like_video(source: object) -> bool:
    """A guess for a file that is not loaded yet: from its bytes, its path or its URL."""
    if isinstance(source, str):
        return bool(VIDEO_NAME.search(source.partition("?")[0]))
    return isinstance(source, bytes) and has_frames(source)


def is_cut_off(video: bytes) -> bool:
    """Whether it ends before its container says. FFmpeg would play such a file without a word."""
    announced = _end_of_segment(video) if video.startswith(b"\x1a\x45") else _end_of_media_boxes(video)
    return announced > len(video)


def _end_of_segment(matroska: bytes) -> int:
    size_at = matroska.find(_MATROSKA_SEGMENT, 0, 1024) + len(_MATROSKA_SEGMENT)
    # The size has as many more bytes as its first has leading zeros.
    width = 9 - matroska[size_at].bit_length()
    mask = 2 ** (7 * width) - 1
    size = int.from_bytes(matroska[size_at : size_at + width]) & mask
    is_unknown = size == mask  # As in a live recording.
    return 0 if is_unknown else size_at + width + size


def _end_of_media_boxes(mp4: bytes) -> int:
    start = end = 0
    while start + 8 <= len(mp4):
        size = int.from_bytes(mp4[start : start + 4])
        if size == 1:
            size = int.from_bytes(mp4[start + 8 : start + 16])
        if size < 8:  # The box runs to the end of the file.
            break
        if mp4[start + 4 : start + 8] in _MEDIA_BOXES:
            end = start + size
        start += size
    return end
