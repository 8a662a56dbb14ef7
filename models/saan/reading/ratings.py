"""What a fact checker's rating says of the claim."""

# "Mostly false", "misleading", "satire" and numbers on a publisher's own scale are in neither list.
_FALSE = """false, fake, fake news, hoax, incorrect, untrue, not true, wrong, fabricated, pants on fire,
    falso, falsa, bulo, faux, falsch, onwaar, fałsz, yanlış, salah, hoaks, ложь, фейк, خطأ, زائف, كاذب, गलत,
    झूठ, 谣言, 謠言, 错误, 錯誤, 誤り, 거짓"""
_TRUE = """true, correct, accurate, verdadero, verdadeiro, vrai, wahr, richtig, vero, waar, prawda, doğru,
    benar, правда, صحيح, सच, 属实, 正确, 正確, 사실"""
_VERDICTS = {
    rating.strip(): label
    for label, ratings in {"fake": _FALSE, "real": _TRUE}.items()
    for rating in ratings.split(",")
}


def verdict_of(rating: str) -> str | None:
    """The label that the rating gives, if it gives one."""
    plain = rating.strip(" .!¡#").casefold()
    return plain if plain == "misleading" else _VERDICTS.get(plain)
