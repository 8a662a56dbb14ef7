"""A post's text as a person reads it: without markup, broken encodings, styled letters or lookalikes."""

import re
import string
import unicodedata
from functools import lru_cache
from html.parser import HTMLParser

import ftfy
from ftfy.fixes import unescape_html

from saan.content.lookalikes import without_lookalikes

# Far more than any encoder reads, so that a huge text costs no more than a long one.
_MAX_CHARACTERS = 8192
_MAX_MARKUP = 8 * _MAX_CHARACTERS
_BLOCKS = ("p", "br", "div", "li", "blockquote", "pre", "td", "th", "h1", "h2", "h3", "h4", "h5", "h6")
_INLINE = ("a", "span", "b", "i", "u", "s", "em", "strong", "del", "code", "font")
# Plain posts hold "<3" and "x<y", so it takes a closing tag, a break or a picture to count as HTML.
_IS_HTML = re.compile(rf"</(?:{'|'.join(_BLOCKS + _INLINE)})>|<p>|<br ?/?>|<img\s", re.IGNORECASE)
_NOT_A_TAG = re.compile(r"<(?!/?[A-Za-z][A-Za-z0-9]*(?:\s[^<>]*)?/?>)")
# With U+FE0F after it, a character such as Ⓜ is an emoji.
_NOT_ASCII = re.compile("[^\x00-\x7f](?!\ufe0f)")
_STYLED_NAME = re.compile(
    r"(?:LATIN LETTER SMALL CAPITAL|MODIFIER LETTER SMALL"
    r"|(?:CIRCLED|SQUARED|PARENTHESIZED) LATIN \w+ LETTER) (\w)$"
)
# Invisible marks, and lines under or through letters. Joiners matter in emoji and Persian, not in Latin.
_UNREAD = re.compile(
    "[\u00ad\u034f\u0332-\u0336\u200b\u200e\u200f\u202a-\u202e\u2060-\u2069]|(?<=[A-Za-z0-9])[\u200c\u200d]+"
)


def legible(text: str) -> str:
    # Only ASCII space is stripped: the last byte of a misdecoded letter can look like another kind.
    text = text.strip(string.whitespace)[:_MAX_MARKUP]
    if _IS_HTML.search(text):
        text = text_of_html(text)
    return _mended(text[:_MAX_CHARACTERS])


# A scan asks for a text's words, its claim and its links, each while the post's chunk is under way.
@lru_cache(maxsize=2048)
def _mended(text: str) -> str:
    text = ftfy.fix_text(text, unescape_html=True)
    return without_lookalikes(_NOT_ASCII.sub(lambda found: _unstyled(found[0]), _UNREAD.sub("", text)))


def as_displayed(text: str) -> str:
    """As its platform shows it. Tags inside a text stay, since they may be what its writer typed."""
    if text.startswith("<p>") and text.rstrip().endswith("</p>") and len(text) <= _MAX_MARKUP:
        return text_of_html(text).strip()
    # Exports often escape a text that was escaped already.
    return ftfy.fix_encoding(unescape_html(unescape_html(text)))


@lru_cache(maxsize=2**14)
def _unstyled(character: str) -> str:
    """NFKC as a whole would also turn 10² into 102."""
    if unicodedata.decomposition(character).startswith(("<font", "<init", "<medial", "<final", "<isol")):
        return unicodedata.normalize("NFKC", character)
    if styled := _STYLED_NAME.search(unicodedata.name(character, "")):
        return styled[1].lower() if "SMALL" in styled[0] else styled[1]
    return character


def text_of_html(markup: str) -> str:
    return _TextOfHtml(markup[:_MAX_MARKUP]).text


class _TextOfHtml(HTMLParser):
    def __init__(self, markup: str) -> None:
        super().__init__()
        self._pieces: list[str] = []
        self.feed(_NOT_A_TAG.sub("&lt;", markup))
        # What is left unparsed counts as text; close() would take quadratic time over broken tags.
        self.text = "".join(self._pieces) + self.rawdata

    def handle_data(self, data: str) -> None:
        self._pieces.append(data)

    def handle_starttag(self, tag: str, attrs: list) -> None:
        self.handle_endtag(tag)

    def handle_endtag(self, tag: str) -> None:
        if tag in _BLOCKS:
            self._pieces.append("\n")
