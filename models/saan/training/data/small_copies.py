"""Pictures as platforms pass them on, so that a model does not take sharpness for evidence."""

from saan.content.pictures.decoding import as_jpeg, decode_picture, read_header

_SIDE, _QUALITY = 256, 85


def small_copy(data: bytes) -> list[bytes]:
    """One view: the picture scaled down and recompressed, or the picture itself if it is a small JPEG."""
    scaled, header = decode_picture(data, _SIDE), read_header(data)
    is_small = header and header.is_jpeg and header.short_side <= _SIDE
    return [data if is_small else as_jpeg(scaled, _QUALITY)]
