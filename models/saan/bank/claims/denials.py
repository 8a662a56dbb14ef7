"""Telling a post that calls a claim false from one that repeats it. Both match the claim."""

import unicodedata
from collections.abc import Iterable

import regex

# The starts of words, by language. The list is model-written.
_STARTS = r"""
    fake|hoax|debunk|false|untrue|not\strue|isn.t\strue|not\sreal\b|isn.t\sreal\b|mislead|fact.?check|photoshop
    |doctored|fabricat|made.up\b|no\sevidence|misinform|disinform|out\sof\scontext|satire|snopes|politifact
    |fals[oa]s?\b|bulo|desm[ie]nt|engaños|no\ses\s(?:cierto|verdad)|montaje
    |boato|enganos[oa]|não\sé\sverdade|montagem
    |faux\b|fausse|intox\b|infox|canular|trompeu|pas\svrai
    |falsch|fälschung|gefälscht|faktencheck|irreführend|stimmt\snicht
    |bufala|non\sè\svero|nepnieuws|klopt\sniet|fałsz|nieprawd|hoaks|palsu|tidak\sbenar|keliru|sahte|asılsız
    |фейк|неправд|опроверг|подделк|फर्जी|फ़र्ज़ी|भ्रामक|अफवाह
"""
# These scripts have no spaces, or join small words to the next.
_ANYWHERE = "مزيف|مفبرك|شائعة|إشاعة|غير صحيح|谣言|辟谣|謠言|假消息|假新闻|不实|デマ|フェイク|가짜|ข่าวปลอม"
_DENIAL = regex.compile(rf"\b(?x:{_STARTS})|{_ANYWHERE}")


def adds_denial(text: str | None, claims: Iterable[str | None]) -> bool:
    """Whether the text has a word of denial that none of the claims has: a hoax may cry "fake" itself."""
    denials = _denials_in(text)
    return bool(denials and denials.difference(*map(_denials_in, claims)))


def _denials_in(text: str | None) -> set[str]:
    return set(_DENIAL.findall(unicodedata.normalize("NFKC", text or "").casefold()))
