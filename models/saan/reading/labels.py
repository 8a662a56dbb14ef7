"""Which of a file's labels mean fake."""

import unicodedata
from collections.abc import Iterable, Mapping

from saan.errors import SaanError
from saan.reading.options import LabelValues

# "true" and "false" are left out: a column of them may answer "is it true?" or "is it fake?".
LABEL_WORDS = {
    **dict.fromkeys(["fake", "fakenews", "rumor", "rumour", "hoax", "misinformation", "谣言"], "fake"),
    **dict.fromkeys(["real", "realnews", "nonrumor", "nonrumour", "genuine", "notfake", "非谣言"], "real"),
    "debunks": "real",
    **dict.fromkeys(["", "unsure"]),
}

# The meaning of each label in its plain spelling. None leaves its posts out.
Meanings = Mapping[str, str | None]


def told_meanings(told: LabelValues) -> Meanings:
    meanings: dict[str, str | None] = {}
    for meaning, values in (("fake", told.fake), ("real", told.real), (None, told.skipped)):
        for value in values:
            if meanings.setdefault(plain_label(value), meaning) != meaning:
                raise SaanError(f"The label {value!r} is given two meanings.")
    return meanings


def meanings_of(labels: Iterable[str | None], told: LabelValues, source: str) -> Meanings:
    """Refuses a label that is neither a known word nor explained by the user."""
    known = {**LABEL_WORDS, **told_meanings(told)}
    spellings = {plain: label for label in labels if known.get(plain := plain_label(label), True)}
    if not (unknown := [plain for plain in spellings if plain not in known]):
        return known
    # Of just two labels, the one that is not fake is real. A third is never guessed.
    if told.fake and not told.real and len(spellings.keys() | set(map(plain_label, told.fake))) == 2:
        return known | {unknown[0]: "real"}
    listing = ", ".join(repr(label)[:40] for label in list(spellings.values())[:10])
    example = repr(spellings[unknown[0]])[:40]
    raise SaanError(
        f"{source} has the labels {listing}, and datasets differ in what {example} means. "
        "Say which are fake with --fake-value, which real with --real-value, "
        "and which to leave out with --skip-value."
    )


def plain_label(label: str | None) -> str:
    text = unicodedata.normalize("NFKC", label or "").strip().casefold().removesuffix(".0").removesuffix(".")
    return text[:1] + "".join(character for character in text[1:] if character not in " _-")
