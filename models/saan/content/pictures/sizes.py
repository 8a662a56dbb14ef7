"""The limit on a file's size, wherever it comes from."""

from saan.errors import RowError
from saan.file_kinds import VIDEO_START
from saan.limits import MAX_PICTURE_BYTES, MAX_VIDEO_BYTES


def check_size(size: int, start: bytes) -> None:
    """The file's first bytes tell whether it is a video, which may be larger."""
    kind, limit = ("video", MAX_VIDEO_BYTES) if VIDEO_START.match(start) else ("picture", MAX_PICTURE_BYTES)
    if size > limit:
        raise RowError(f"{kind} file is too large", f"{size:,} bytes; the limit is {limit:,}")
