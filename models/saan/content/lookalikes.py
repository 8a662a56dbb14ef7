"""Letters of one script that were put into the words of another because they look the same."""

import string
from collections import Counter
from functools import cache

import regex

_SCRIPTS = ("Cyrillic", "Greek", "Armenian")
_OTHER = "[" + "".join(rf"\p{{{script}}}" for script in _SCRIPTS) + "]"
_MIXED = regex.compile(rf"\p{{Latin}}{_OTHER}|{_OTHER}\p{{Latin}}")
_WORD = regex.compile(rf"(?:\p{{Latin}}|{_OTHER})+")
# As Russian declines a foreign name.
_NAME_WITH_ENDING = regex.compile(rf"\p{{Latin}}{{3,}}{_OTHER}{{1,2}}")
_SCRIPT = regex.compile("|".join(rf"(?P<{script}>\p{{{script}}})" for script in ("Latin", *_SCRIPTS)))


def without_lookalikes(text: str) -> str:
    """A text in which no word mixes scripts stays as it is."""
    if text.isascii() or not _MIXED.search(text):
        return text
    telling = Counter(_script(letter) for letter in text if _script(letter) and not _has_twin(letter))
    main = max(("Latin", *_SCRIPTS), key=telling.__getitem__)

    def restored(found: regex.Match) -> str:
        word = found[0]
        if not _MIXED.search(word):
            # A word of nothing but lookalikes is real if the text has other letters of its script.
            return word if telling[_script(word[0])] else _spelt_in(main, word) or word
        if telling[_script(word[-1])] and _NAME_WITH_ENDING.fullmatch(word):
            return word
        return next(filter(None, (_spelt_in(script, word) for script in (main, "Latin", *_SCRIPTS))), word)

    return _WORD.sub(restored, text)


def _spelt_in(script: str, word: str) -> str | None:
    letters = [letter if _script(letter) == script else _twins().get((letter, script), "") for letter in word]
    return "".join(letters) if all(letters) else None


def _has_twin(letter: str) -> bool:
    return any((letter, script) in _twins() for script in ("Latin", "Cyrillic"))


@cache
def _script(letter: str) -> str | None:
    found = _SCRIPT.match(letter)
    return found.lastgroup if found else None


@cache
def _twins() -> dict[tuple[str, str | None], str]:
    """A letter's twin in another script, from Unicode's table of confusables (UTS 39)."""
    from confusable_homoglyphs.confusables import confusables_data

    twins: dict[tuple[str, str | None], str] = {}
    for latin in string.ascii_letters:
        # The table files every upright stroke under "l".
        similar = [glyph["c"] for glyph in confusables_data.get("l" if latin == "I" else latin, ())]
        for letter in sorted(letter for letter in similar if len(letter) == 1):
            if _script(letter) in _SCRIPTS and letter.isupper() == latin.isupper():
                twins.setdefault((letter, "Latin"), latin)
                # Rarer letters with a twin are no part of a real word.
                if letter in "аеорсухАВЕКМНОРСТХοΑΒΕΖΗΙΚΜΝΟΡΤΥΧ":
                    twins[latin, _script(letter)] = letter
    return twins
