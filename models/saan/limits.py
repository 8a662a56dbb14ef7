"""Past these limits a row fails before the memory is spent. docs/inputs.md states them."""

MAX_PICTURES = 10
MAX_PICTURE_BYTES = 64 * 2**20
# JPEGs are decoded at reduced size, so they may be larger.
MAX_JPEG_PIXELS = 128_000_000
MAX_PIXELS = 64_000_000
# Room for the largest picture as base64.
MAX_LINE_CHARACTERS = 96 * 2**20
# Of a CSV row. Past this, its quote is taken never to close.
MAX_LINES_IN_A_ROW = 10_000
MAX_NESTING = 100
MAX_COLUMNS = 2000
# Of published fact checks, as downloaded and as unpacked.
MAX_FEED_BYTES = 2**30
