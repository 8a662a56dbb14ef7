"""Made-up screenshots of a post, with an app's furniture around it."""

import io
import random
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

_THEMES = [
    ("#ffffff", "#0f1419", "#536471"),
    ("#000000", "#e7e9ea", "#71767b"),
    ("#15202b", "#f7f9f9", "#8b98a5"),
]
# Width, height and letter size: a phone's whole screen, a cut one, and a browser's window.
_SCREENS = [(1080, 2340, 46), (750, 900, 30), (1366, 768, 20)]
_SIDE_BAR = ("Home", "Explore", "Notifications", "Messages", "Bookmarks", "Profile")
_TRENDS = ("What's happening", "Trending in Sport", "Cup final tonight", "Who to follow", "Show more")


def screenshot(text: str, seed: int, font: Path | None = None) -> bytes:
    """A JPEG, scaled down as platforms do. Without `font` it has Pillow's own, which knows only ASCII."""
    draws = random.Random(seed)
    background, ink, faint = draws.choice(_THEMES)
    width, height, size = _SCREENS[seed % len(_SCREENS)]
    picture = Image.new("RGB", (width, height), background)
    canvas = ImageDraw.Draw(picture)
    face = ImageFont.truetype(font, size) if font else ImageFont.load_default(size)
    small = ImageFont.load_default(size * 0.8)
    is_window = width > height
    left, right = (width * 0.27, width * 0.7) if is_window else (size, width - size)

    if is_window:
        canvas.multiline_text((size * 4, size * 3), "\n\n".join(_SIDE_BAR), ink, small)
        canvas.multiline_text((right + size * 3, size * 3), "\n\n".join(_TRENDS), faint, small)
    else:
        canvas.text((left, size / 2), f"9:{draws.randrange(10, 60)}", ink, small)
        canvas.text((right, size / 2), f"5G {draws.randrange(10, 99)}%", ink, small, "ra")
    canvas.text(((left + right) / 2, size * 2), "Post", ink, small, "ma")
    canvas.ellipse((left, size * 4, left + size * 2.4, size * 6.4), faint)
    canvas.multiline_text(
        (left + size * 3, size * 4), f"Some Account\n@account{draws.randrange(9999)}", ink, small
    )
    canvas.text((right, size * 4.5), "Follow", ink, small, "ra")

    top = size * 7.5
    for line in _wrapped(text, face, right - left):
        canvas.text((left, top), line, ink, face)
        top += size * 1.35
    for line in (
        f"4:{draws.randrange(10, 60)} PM - Mar {draws.randrange(1, 29)}, 2024 - 1.2M Views",
        f"{draws.randrange(999)} Reposts    {draws.randrange(99)} Quotes    {draws.randrange(9999):,} Likes",
        "Most relevant replies",
        "Post your reply",
    ):
        canvas.text((left, top + size * 0.6), line, faint, small)
        top += size * 2.2
        canvas.line((left, top, right, top), faint)

    picture.thumbnail((1200, 1200))
    file = io.BytesIO()
    picture.save(file, "JPEG", quality=80)
    return file.getvalue()


def _wrapped(text: str, face: ImageFont.FreeTypeFont, width: float) -> list[str]:
    lines = [""]
    for word in text.split():
        if face.getlength(f"{lines[-1]} {word}") > width:
            lines.append("")
        lines[-1] = f"{lines[-1]} {word}".strip()
    return lines
