"""Edited copies of a picture, with random sizes and styles."""

import io
import random
from collections.abc import Callable, Sequence

from PIL import Image, ImageDraw, ImageFont, ImageOps

CAPTIONS = ("SHARE BEFORE THEY DELETE IT", "when monday hits again", "BREAKING: look at this", "so true lol")
LOGOS = ("NEWS", "TV 7", "LIVE")
HANDLES = ("@daily_example", "example.com", "PREVIEW ONLY")


def jpeg(picture: Image.Image, quality: int = 85) -> bytes:
    file = io.BytesIO()
    picture.convert("RGB").save(file, "JPEG", quality=quality)
    return file.getvalue()


def resized(picture: Image.Image, draw: random.Random) -> Image.Image:
    return ImageOps.scale(picture, 0.5)


def recompressed(picture: Image.Image, draw: random.Random) -> Image.Image:
    return Image.open(io.BytesIO(jpeg(picture, draw.randint(20, 40))))


def cropped(picture: Image.Image, draw: random.Random) -> Image.Image:
    """A fifth of the width and of the height goes, from anywhere."""
    left, top = (draw.uniform(0, 0.2) * side for side in picture.size)
    return picture.crop((left, top, left + 0.8 * picture.width, top + 0.8 * picture.height))


def caption_bar(picture: Image.Image, draw: random.Random, captions: Sequence[str] = CAPTIONS) -> Image.Image:
    bar, top = int(picture.height * draw.uniform(0.12, 0.28)), draw.random() < 0.5
    background, ink = draw.choice(
        [("white", "black"), ("black", "white"), ("#c00", "white"), ("gold", "black")]
    )
    canvas = ImageOps.expand(picture, (0, bar, 0, 0) if top else (0, 0, 0, bar), background)
    font = ImageFont.load_default(min(bar / 2, picture.width / 16))
    centre = (picture.width / 2, bar / 2 + (0 if top else picture.height))
    ImageDraw.Draw(canvas).text(centre, draw.choice(captions), ink, font, "mm")
    return canvas


def screenshot(picture: Image.Image, draw: random.Random, captions: Sequence[str] = CAPTIONS) -> Image.Image:
    side = int(picture.width * draw.uniform(0.03, 0.15))
    above, below = (int(picture.height * draw.uniform(0.12, 0.4)) for _ in range(2))
    background, ink = draw.choice([("white", "#222"), ("#f0f2f5", "#222"), ("black", "#ddd")])
    canvas = ImageOps.expand(picture, (side, above, side, below), background)
    pen, font = ImageDraw.Draw(canvas), ImageFont.load_default(picture.width / 26)
    pen.rectangle((0, 0, canvas.width, above / 3), draw.choice(["#1d9bf0", "#3b5998", "#444"]))
    pen.text((side, above * 0.66), f"@someone  {draw.choice(captions)}", ink, font, "lm")
    pen.text((side, canvas.height - below / 2), "1,204 shares   88 replies", ink, font, "lm")
    return canvas


def corner_logo(picture: Image.Image, draw: random.Random) -> Image.Image:
    """A channel's badge: letters on a solid ground, up to a quarter of the width."""
    canvas, width = picture.convert("RGB"), picture.width * draw.uniform(0.12, 0.25)
    height, margin = min(width * draw.uniform(0.4, 1), picture.height / 3), picture.width * 0.02
    left = draw.choice([margin, picture.width - width - margin])
    top = draw.choice([margin, picture.height - height - margin])
    ground, ink = draw.choice([("#c00", "white"), ("white", "black"), ("navy", "gold"), ("black", "white")])
    pen, font = ImageDraw.Draw(canvas), ImageFont.load_default(width / 3.5)
    pen.rounded_rectangle((left, top, left + width, top + height), height / 6, ground)
    pen.text((left + width / 2, top + height / 2), draw.choice(LOGOS), ink, font, "mm")
    return canvas


def handle(picture: Image.Image, draw: random.Random) -> Image.Image:
    """Half transparent, anywhere, and up to two thirds of the width."""
    layer, font = (
        Image.new("RGBA", picture.size),
        ImageFont.load_default(picture.width * draw.uniform(0.05, 0.1)),
    )
    centre = (picture.width * draw.uniform(0.35, 0.65), picture.height * draw.uniform(0.1, 0.9))
    ink = draw.choice([(255, 255, 255, 128), (0, 0, 0, 128)])
    ImageDraw.Draw(layer).text(centre, draw.choice(HANDLES), ink, font, "mm")
    return Image.alpha_composite(picture.convert("RGBA"), layer)


def tiled_watermark(picture: Image.Image, draw: random.Random) -> Image.Image:
    """Faint words all over, as an agency's preview has."""
    side, size = 2 * max(picture.size), picture.width * draw.uniform(0.035, 0.07)
    layer, font, words = Image.new("RGBA", (side, side)), ImageFont.load_default(size), draw.choice(HANDLES)
    ink = (*draw.choice([(255, 255, 255), (255, 255, 255), (128, 128, 128)]), draw.randint(60, 128))
    for row, top in enumerate(range(0, side, int(size * draw.uniform(2.5, 4.5)) + 1)):
        for left in range(-int(row % 2 * size * 4), side, int(font.getlength(words) + 2 * size) + 1):
            ImageDraw.Draw(layer).text((left, top), words, ink, font)
    left, top = ((side - length) // 2 for length in picture.size)
    layer = layer.rotate(draw.choice([0, 30, 45]), Image.Resampling.BILINEAR)
    return Image.alpha_composite(
        picture.convert("RGBA"), layer.crop((left, top, left + picture.width, top + picture.height))
    )


EDITS: dict[str, Callable[[Image.Image, random.Random], Image.Image]] = {
    "resized": resized,
    "recompressed": recompressed,
    "cropped": cropped,
    "mirrored": lambda picture, _: ImageOps.mirror(picture),
    "grey": lambda picture, _: ImageOps.grayscale(picture),
    "caption bar": caption_bar,
    "screenshot": screenshot,
    "corner logo": corner_logo,
    "handle": handle,
    "tiled watermark": tiled_watermark,
}
