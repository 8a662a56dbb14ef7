"""The words in pictures: reading them, and matching them against a bank."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

from drawing import screenshot
from filming import video
from making import ROOT, column, encoded, png, saan, write
from saan.content.picture_text.networks import BUNDLED_RECOGNISER, LineReading, Recogniser
from saan.content.picture_text.reader import PictureTextReader
from saan.content.picture_text.wordings import PictureWords, wordings

WATER = "The city's tap water has been poisoned, and residents must not drink it"
MEME = "THE MAYOR SOLD OUR ONLY HOSPITAL\nTO HIS OWN BROTHER FOR ONE DOLLAR"
OTHER = "What a lovely morning for a long walk by the river with my dog"


def captioned(words, background="rocket", font=None):
    with Image.open(ROOT / f"examples/pictures/{background}.jpg") as photo:
        picture = photo.resize((640, 480))
    face = font or ImageFont.load_default(28)
    ImageDraw.Draw(picture).text((30, 380), words, "white", face, stroke_width=2, stroke_fill="black")
    return picture


def letters(text):
    """The networks often drop a space."""
    return text and "".join(filter(str.isalnum, text))


@pytest.fixture(scope="module")
def reader():
    return PictureTextReader()


@pytest.mark.parametrize("screen", range(3))
def test_a_screenshot_gives_its_post_without_the_app_around_it(reader, screen):
    text = reader.read(screenshot(WATER, screen))
    assert "Reposts" in text
    assert [letters(each.text) for each in wordings("", [PictureWords(text, 1)])] == [letters(WATER)]


@pytest.mark.parametrize("size", [(1, 1), (1, 20_000), (20_000, 2), (640, 480)])
def test_a_picture_without_words_gives_none_whatever_its_shape(reader, size):
    assert reader.read(png(size=size)) == ""


@pytest.mark.parametrize(
    "words",
    [
        "Завтра в Москве отключат\nинтернет на 3 суток",
        "СРОЧНО! ВСЕ ВКЛАДЫ ЗАМОРОЗЯТ",
        "הממשלה תסגור את כל בתי הספר",
    ],
)
def test_a_script_that_the_models_lack_gives_nothing(reader, words):
    if not (fonts := list(Path("/usr/share/fonts").rglob("DejaVuSans.ttf"))):
        pytest.skip("DejaVu Sans is not installed")
    assert reader.read(encoded(captioned(words, font=ImageFont.truetype(fonts[0], 28)))) == ""


def test_words_are_read_on_request_and_each_distinct_picture_once(score, monkeypatch):
    meme, calls, read = encoded(captioned(MEME, "cat")), [], PictureTextReader.read
    monkeypatch.setattr(PictureTextReader, "read", lambda *given: calls.append(given) or read(*given))
    posts = [
        {"text": "a", "image": meme},
        {"text": "b", "image": meme},
        {"text": "c", "image": png(91)},
        {"text": "d"},
    ]
    plain = score(posts)
    assert column(plain, "picture_text") == [None] * 4
    for _ in range(2):
        rows = score(posts, "--picture-text")
        assert [letters(row["picture_text"]) for row in rows] == [letters(MEME), letters(MEME), "", None]
        assert len(calls) == 2
    assert column(rows, "p_fake") == column(plain, "p_fake")


def test_a_further_model_reads_what_the_bundled_one_cannot(score, tmp_path, monkeypatch):
    further, read = Path(shutil.copy(BUNDLED_RECOGNISER, tmp_path / "further.onnx")), Recogniser.read
    posts, first = [{"image": encoded(captioned(MEME, "coffee"))}], []

    def read_unless_bundled(recogniser, line):
        first.append(recogniser)
        return read(recogniser, line * (recogniser is not first[0]))

    monkeypatch.setattr(Recogniser, "read", read_unless_bundled)
    [row] = score(posts, "--picture-text", "--ocr-model", further)
    assert letters(row["picture_text"]) == letters(MEME)
    further.write_bytes(b"no model")
    assert "as a RapidOCR recognition model" in score(posts, "--picture-text", "--ocr-model", further, code=1)


def test_the_faster_recogniser_reads_a_line_as_the_untouched_one_does(tmp_path):
    line = Image.new("RGB", (420, 36), "white")
    ImageDraw.Draw(line).text((6, 4), "Millions will lose 40% in 2031", "black", ImageFont.load_default(24))
    untouched = Path(shutil.copy(BUNDLED_RECOGNISER, tmp_path / "untouched.onnx"))
    ours, theirs = (Recogniser(model).read(np.asarray(line)) for model in (BUNDLED_RECOGNISER, untouched))
    assert ours.text == theirs.text == "Millions will lose 40% in 2031"
    assert ours.confidence == pytest.approx(theirs.confidence, abs=0.03)


def test_only_doubtful_chinese_is_read_again(monkeypatch):
    recogniser, again = Recogniser(BUNDLED_RECOGNISER), LineReading("again", 1)
    quick = [
        LineReading("停水", 0.8),
        LineReading("停水", 0.99),
        LineReading("停水", 0.3),
        LineReading("water", 0.8),
    ]
    for reading, expected in zip(quick, [again, *quick[1:]], strict=True):
        monkeypatch.setattr(recogniser, "_read_at", Mock(side_effect=[reading, again]))
        assert recogniser.read(np.zeros((8, 8, 3), np.uint8)) == expected


def test_the_runtime_is_told_to_send_nothing_before_it_is_imported():
    program = """
import os, sys
from saan.content.picture_text.reader import PictureTextReader
assert "onnxruntime" not in sys.modules
PictureTextReader()
assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"
"""
    environment = {name: value for name, value in os.environ.items() if name != "ORT_DISABLE_TELEMETRY"}
    assert subprocess.run([sys.executable, "-c", program], env=environment).returncode == 0


@pytest.mark.slow
def test_a_banks_claims_are_found_in_pictures_and_its_pictures_words_elsewhere(score, model, tmp_path):
    known = [
        {"id": "water", "text": WATER, "image": None, "label": "fake"},
        {"id": "meme", "image": encoded(captioned(MEME)), "label": "fake"},
        {
            "id": "post",
            "image": screenshot("Schools will stay closed for the whole of next year", 4),
            "label": "fake",
        },
    ]
    saan("bank", "add", tmp_path / "bank", write(tmp_path / "known.parquet", known), "--model", model)
    posts = [
        {"id": "screenshot", "text": "wow", "image": screenshot(WATER, 1)},
        {"id": "background", "image": encoded(captioned(MEME, "cat"))},
        {"id": "typed", "text": MEME.lower()},
        {
            "id": "halves",
            "text": WATER[:25],
            "image": encoded(captioned(WATER[25:].replace(", ", ",\n"), "cat")),
        },
        {"id": "video", "image": video([captioned("", "coffee")] * 4 + [captioned(MEME, "cat")], rate=1)},
        {"id": "same app", "image": screenshot(OTHER, 4)},
    ]
    rows = score(posts, "--bank", tmp_path / "bank")
    assert column(rows, "claim_match_id") == ["water", "meme", "meme", "water", "meme", None]
    found = [next(match for match in row["matches"] if match["kind"] == "claim") for row in rows[:5]]
    assert column(found, "part") == ["picture_text", "picture_text", "text", "all_text", "picture_text"]
    assert (found[4]["picture"], found[4]["seconds"]) == (1, 4)
    explained = " ".join(saan("explain", tmp_path / "out.parquet", "video").split())
    assert "by the words in its video at 0:04" in explained and letters(MEME) in letters(explained)
    unread = score(posts, "--bank", tmp_path / "bank", "--no-picture-text")
    assert (unread[0]["picture_text"], unread[0]["claim_match_id"]) == (None, None)
    assert column(unread, "p_fake") == column(rows, "p_fake")
