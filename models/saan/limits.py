"""Past these limits a row fails before the memory is spent. docs/inputs.md states them."""

MAX_PICTURES = 10
MAX_PICTURE_BYTES = 64 * 2**20
# JPEGs are decoded at reduced size, so they may be larger.
MAX_JPEG_PIXELS = 128_000_000
MAX_PIXELS = 64_000_000
MAX_VIDEO_BYTES = 128 * 2**20
MAX_VIDEO_SECONDS = 600
# Of one frame: 4K.
MAX_VIDEO_PIXELS = 4096 * 2304
MAX_VIDEO_DECODING_SECONDS = 120
MAX_VIDEO_DECODING_BYTES = 2 * 2**30
# The frames taken of a post's video, and of a bank entry's.
MAX_FRAMES = 64
MAX_KNOWN_FRAMES = 256
# Room for the largest picture as base64.
MAX_LINE_CHARACTERS = 96 * 2**20
# Of a CSV row. Past this, its quote is taken never to close.
MAX_LINES_IN_A_ROW = 10_000
MAX_NESTING = 100
MAX_COLUMNS = 2000
# Unpacked, and without its pictures. A workbook is held in memory.
MAX_WORKBOOK_BYTES = 256 * 2**20
MAX_SHEET_CELLS = 20_000_000
# Of published fact checks, as downloaded and as unpacked.
MAX_FEED_BYTES = 2**30
