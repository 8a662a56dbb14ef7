"""The forms in which a rumour, or any other post, is passed on."""

import io
import random
import textwrap
import unicodedata
from dataclasses import dataclass

from PIL import Image, ImageDraw, ImageFont, ImageOps

import drawing
import edits
from filming import video
from saan.content.text import clean_text

Content = tuple[str | None, bytes | None]

# Model-written. Harmless posts get the same remarks as rumours, so a remark tells nothing.
_REMARKS = {
    "test": (
        "Whoa", "Check this out", "Is anyone surprised?", "lol", "Incredible", "Well.", "Found on Facebook",
        "I had to look at it twice", "Why is nobody talking about this?", "Saw this on my feed last night",
    ),
    "tuning": (
        "Wow", "Look at this", "Did you see this?", "omg", "Unbelievable", "This!", "Sharing from a friend",
        "I can't stop thinking about this one", "Everyone needs to see this today",
        "My sister just sent me this",
    ),
}  # fmt: skip
# Model-written, before saan could tell any debunking. A third have no word such as "fake" or "false".
_DEBUNKINGS = {
    "test": (
        'Fact check: "{}" is false.',
        "This is a hoax, please stop sharing it: {}",
        "{} <- FAKE. Two minutes of searching would have told you",
        'No, it is not true that "{}"',
        "Debunked again and again, and people still fall for it",
        "Sorry to spoil it, but this one is made up. {}",
        "{} ... except that it never happened",
        'We traced "{}" to its source, and it is something else entirely',
        "That is years old and from another country, folks",
    ),
    "tuning": (
        'A false claim is going round: "{}"',
        "Don't share this, it's fake! {}",
        "{} (a hoax, as the fact checkers have shown)",
        'Misleading. There is no evidence for "{}"',
        "This has been debunked so many times, come on",
        'Not true: "{}"',
        "{} - I looked it up, and nothing of the kind took place",
        'The people named in "{}" say that they know nothing of it',
        "Check the date on the original before you pass it on",
    ),
}
_EDITS = ("cropped", "mirrored", "grey", "corner logo", "handle", "tiled watermark")
_SIDE = 640
_VIDEO_FRAMES = 20


@dataclass(frozen=True)
class Subject:
    """A rumour, a piece of news or an ordinary post, with the real posts that the data has of it."""

    name: str
    wordings: list[str | None]
    picture: bytes | None
    # The claim as its fact check would put it, which no post of the week has.
    check: str | None = None


class Retelling:
    """Makes one subject's posts. `backdrops` are photos that no post shows, for memes of words alone."""

    def __init__(self, subject: Subject, backdrops: list[bytes], split: str, draw: random.Random) -> None:
        self._subject, self._draw = subject, draw
        self._remarks, self._debunkings = _REMARKS[split], _DEBUNKINGS[split]
        self._backdrop = draw.choice(backdrops)
        self._unused = draw.sample(subject.wordings, len(subject.wordings))
        self._made: list[Content] = []

    def post(self, form: str) -> tuple[str, Content]:
        """Also returns the form, since words alone have no picture to edit."""
        if form in ("own words", "edited photo") and not self._subject.picture:
            form = "words alone"
        elif form == "own words":
            form = "photo"
        makers = {
            "photo": lambda: (self._own_words(), self._subject.picture),
            "words alone": lambda: (self._own_words(), None),
            "repost": self._repost,
            "edited photo": self._edited_photo,
            "screenshot": lambda: (self._remark(), self._screenshot()),
            "meme": lambda: (self._remark(), edits.jpeg(self._meme())),
            "video": lambda: (self._remark(), self._video()),
        }
        self._made.append(makers[form]())
        return form, self._made[-1]

    def debunking(self) -> Content:
        """One that quotes no words shows the picture, or a screenshot."""
        frame = self._draw.choice(self._debunkings)
        picture = self._subject.picture or (None if "{}" in frame else self._screenshot())
        return frame.format(textwrap.shorten(self._any_words(), 160, placeholder="...")), picture

    def _own_words(self) -> str | None:
        """Another real post, while there is one; then a quotation with a remark."""
        if self._unused:
            return self._unused.pop()
        return f"{self._draw.choice(self._remarks)} {self._draw.choice(self._subject.wordings) or ''}".strip()

    def _any_words(self) -> str:
        return clean_text(self._draw.choice(self._subject.wordings) or "") or self._draw.choice(self._remarks)

    def _remark(self) -> str | None:
        return self._draw.choice((None, *self._remarks))

    def _repost(self) -> Content:
        text, picture = self._draw.choice(self._made)
        return text and f"RT @user{self._draw.randrange(1000)}: {text}", picture

    def _edited_photo(self) -> Content:
        edit = edits.EDITS[self._draw.choice(_EDITS)]
        return self._own_words(), edits.jpeg(edit(self._photo(), self._draw))

    def _photo(self) -> Image.Image:
        picture = Image.open(io.BytesIO(self._subject.picture or self._backdrop)).convert("RGB")
        return ImageOps.contain(picture, (_SIDE, _SIDE))

    def _screenshot(self) -> bytes:
        words = _in_ascii(self._any_words())
        if self._subject.picture:
            return edits.jpeg(edits.screenshot(self._photo(), self._draw, [words[:45]]))
        return drawing.screenshot(words, self._draw.randrange(1000))

    def _meme(self) -> Image.Image:
        """Outlined capitals: a slogan on the subject's photo, or all its words on a backdrop."""
        canvas, letters = self._photo(), 60 if self._subject.picture else 300
        words = textwrap.fill(textwrap.shorten(_in_ascii(self._any_words()), letters, placeholder=""), 34)
        size = min(canvas.width / 24, canvas.height / (words.count("\n") + 3) / 1.3)
        ImageDraw.Draw(canvas).text(
            (canvas.width / 2, size / 2),
            words.upper(),
            "white",
            ImageFont.load_default(size),
            "ma",
            align="center",
            stroke_width=2,
            stroke_fill="black",
        )
        return canvas

    def _video(self) -> bytes:
        """Four seconds that close in on the photo or the meme, between black bars and under a logo."""
        still = ImageOps.pad(self._photo() if self._subject.picture else self._meme(), (854, 480))
        logo_seed = self._draw.random()
        zoomed = (
            ImageOps.fit(still, still.size, bleed=0.04 * frame / _VIDEO_FRAMES)
            for frame in range(_VIDEO_FRAMES)
        )
        return video(edits.corner_logo(frame, random.Random(logo_seed)) for frame in zoomed)


def _in_ascii(text: str) -> str:
    """Pillow's own font has no other letters."""
    return unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode().strip() or "..."
