"""What a fact checker's rating says of the claim."""

import re
import tomllib
import unicodedata
from functools import cache, lru_cache
from importlib.resources import files

# Accents, Arabic vowel signs, the nukta, joiners, and whatever else varies between spellings of one rating.
_UNREAD = re.compile(r"[\u0300-\u036f\u064b-\u065f\u0640\u093c\u200b-\u200f\ufe0f\s_\-#*¡\"'“”«»\[\]【】]")
_LETTER_FORMS = str.maketrans("ıłكيى", "ilکیی")
_CLAUSE_END = re.compile(r"[.,:;!/|(\n–—。，：；！（।،؛]|\s-\s")
# As in "Our rating: false", "This claim is false" and "Es falso".
_LEAD_IN = re.compile(
    r"""[^.:]{0,30}(rating|verdict|ruling|fact.?check|ரேட்டிங்)\s*:
    | (th(is|at|e)|it)(\s(viral\s)?(claim|statement|post|photo|image|video))?(\sis|['’]s)(\san?)?\s
    | (es|é|c['’]est|das\sist|это)\s""",
    re.IGNORECASE | re.VERBOSE,
)
# As in "False claim" and "Altered photo".
_SUBJECT = re.compile(
    r"\s(claim|content|headline|information|quote|photo|picture|image|video|audio|media)$", re.IGNORECASE
)
_RESERVATION = re.compile(
    r"\b(but|however|though|although|yet|except|only|pero|aunque|sin embargo|mas|porém|mais|cependant|aber"
    r"|jedoch|allerdings|ma|però|maar|ale|ama|ancak|tapi|namun|но|однако|але|لكن|ولكن|اما|लेकिन)\b|但|しかし",
    re.IGNORECASE,
)


@lru_cache(maxsize=4096)
def verdict_of(rating: str) -> str | None:
    """The label that the rating's first clause gives: "fake", "misleading", "real" or none."""
    rating = rating.strip()[:1000]
    if lead_in := _LEAD_IN.match(rating):
        rating = rating[lead_in.end() :].lstrip()
    first, *others = _CLAUSE_END.split(rating)
    verdict = _verdict_of_clause(first)
    further = set(filter(None, map(_verdict_of_clause, others)))
    # A real entry clears posts, so "True, but ..." must not make one. "True/False" says nothing.
    if verdict == "real":
        return None if further - {"real"} or _RESERVATION.search(rating) else verdict
    return None if "real" in further else verdict


def _verdict_of_clause(clause: str) -> str | None:
    return _verdicts().get(_folded(_SUBJECT.sub("", clause.strip())))


@cache
def _verdicts() -> dict[str, str]:
    languages = tomllib.loads((files("saan.reading") / "ratings.toml").read_text(encoding="utf-8"))
    return {
        _folded(rating): label
        for language in languages.values()
        for label, ratings in language.items()
        for rating in ratings.split(",")
    }


def _folded(rating: str) -> str:
    letters = _UNREAD.sub("", unicodedata.normalize("NFKD", rating.casefold()))
    return "".join(c for c in letters if unicodedata.category(c) != "So").translate(_LETTER_FORMS)
