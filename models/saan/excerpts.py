"""A text as one short line, for a table."""

_CHARACTERS_SHOWN = 100


def shortened(text: str) -> str:
    words = " ".join(text.split())
    return words if len(words) <= _CHARACTERS_SHOWN else f"{words[:_CHARACTERS_SHOWN]}..."
