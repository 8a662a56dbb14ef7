"""Whether a model can read a post's script."""

import re

from saan.config import Config

_LETTER = re.compile(r"[^\W\d_]")
_LATIN, _CHINESE = "A-Za-z\u00c0-\u024f", "\u3400-\u9fff"
# Of the fifty languages on which the multilingual tower was trained: Greek, Cyrillic, Armenian, Hebrew,
# Arabic, Devanagari, Gujarati, Thai, Myanmar, Georgian, Vietnamese, kana and Hangul.
_OTHERS = (
    "\u0370-\u06ff\u0900-\u097f\u0a80-\u0aff\u0e00-\u0e7f\u1000-\u10ff\u1e00-\u1eff\u3040-\u30ff\uac00-\ud7af"
)
# Each with the least share of a text's letters. One Chinese character says as much as several Latin letters.
_SCRIPTS = {
    "en": (re.compile(f"[{_LATIN}]"), 0.7),
    "zh": (re.compile(f"[{_CHINESE}]"), 0.15),
    "many": (re.compile(f"[{_LATIN}{_CHINESE}{_OTHERS}]"), 0.5),
}


def is_unfit(cleaned_text: str, config: Config) -> bool:
    """Whether the text is largely in a script that the model's text encoders were not trained on."""
    is_multilingual = config.encoders.clip_text_kind == "multilingual" and config.encoders.bert is None
    script, least_share = _SCRIPTS["many" if is_multilingual else config.language]
    letters = len(_LETTER.findall(cleaned_text))
    return (
        config.network.use_text and letters >= 3 and len(script.findall(cleaned_text)) < least_share * letters
    )
