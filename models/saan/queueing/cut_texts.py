"""Giving a text that was cut short, as X cuts a retweet's, the claim of the whole text."""

import re
import sqlite3

_RETWEET_MARK = re.compile(r"RT @\w+:")
# The cut may fall within a word or a link. A link to the whole post may follow it.
_CUT = re.compile(r"[!-~]{0,40}…(\s+https://t\.co/\w+)?$")
_NOT_COMPARED = re.compile(r"https?://[!-~]*|\W")
# X cuts after 140 characters or more. Fewer letters than this could start many claims.
_FEWEST_LETTERS, _MOST_LETTERS = 50, 200
_LONGEST_CUT_TEXT = 600


def opening_of(text: str | None) -> tuple[str | None, bool]:
    """The text's first letters if it has enough of them, and whether it was cut."""
    text = (text or "").strip()
    # Writers end with an ellipsis too, but a platform's cut comes with a retweet mark or a link.
    is_retweet = _RETWEET_MARK.match(text)
    cut = _CUT.search(text) if "…" in text and len(text) < _LONGEST_CUT_TEXT else None
    is_cut = bool(cut and (is_retweet or cut[1]))
    start, end = is_retweet.end() if is_retweet else 0, cut.start() if cut and is_cut else _LONGEST_CUT_TEXT
    letters = _NOT_COMPARED.sub("", text[start:end]).casefold()[:_MOST_LETTERS]
    return (letters, is_cut) if len(letters) >= _FEWEST_LETTERS else (None, False)


def join_cut_texts(database: sqlite3.Connection) -> None:
    """Only where all the whole texts that start so are one claim."""
    if not database.execute("SELECT 1 FROM results WHERE is_cut LIMIT 1").fetchone():
        return
    database.execute("CREATE INDEX IF NOT EXISTS openings ON results (is_cut, opening, claim)")
    for (opening,) in database.execute("SELECT DISTINCT opening FROM results WHERE is_cut = 1").fetchall():
        claims = database.execute(
            "SELECT DISTINCT claim FROM results WHERE is_cut = 0 AND opening BETWEEN ? AND ? LIMIT 2",
            (opening, opening + "\U0010ffff"),
        ).fetchall()
        if len(claims) == 1:
            database.execute(
                "UPDATE results SET claim = ? WHERE is_cut = 1 AND opening = ?", (*claims[0], opening)
            )
