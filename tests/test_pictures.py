"""Pictures in every form decode as their plain RGB twins."""

import struct
import subprocess
import sys
import zlib

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image, PngImagePlugin

from making import ROOT, encoded, image, png
from saan.content.pictures.decoding import decode_picture
from saan.content.pictures.hamming import HammingTable
from saan.errors import RowError
from saan.review.copies import shrunk

PICTURE = image(size=(96, 80))
GREY = PICTURE.convert("L")
DEEP = Image.fromarray(np.asarray(GREY).astype(np.uint16) * 257)


def exif(orientation):
    tags = Image.Exif()
    tags[0x0112] = orientation
    return tags


def half_clear():
    clear, white = PICTURE.convert("RGBA"), PICTURE.copy()
    clear.paste((0, 0, 0, 0), (0, 0, 48, 80))
    white.paste("white", (0, 0, 48, 80))
    return encoded(clear), white


def with_text(text):
    notes = PngImagePlugin.PngInfo()
    notes.add_itxt("XML:com.adobe.xmp", text, zip=True)
    return encoded(PICTURE, pnginfo=notes)


TWINS = {
    "heic": ((ROOT / "tests/upright.heic").read_bytes(), PICTURE),
    "big metadata": (with_text("x" * 3_000_000), PICTURE),
    "damaged metadata": (with_text("x").replace(b"adobe", b"ADOBE"), PICTURE),
    "big profile": (encoded(PICTURE, icc_profile=bytes(3_000_000)), PICTURE),
    "png without its end": (encoded(PICTURE)[:-12], PICTURE),
    **{
        f"jpeg without its end {n}": (
            encoded(PICTURE, "JPEG", quality=100, subsampling=0, progressive=n)[:-3],
            PICTURE,
        )
        for n in (0, 1)
    },
    "webp": (encoded(PICTURE, "WEBP", lossless=True), PICTURE),
    "avif": (encoded(PICTURE, "AVIF", quality=100, subsampling="4:4:4"), PICTURE),
    "tiff": (encoded(PICTURE, "TIFF"), PICTURE),
    "cmyk": (encoded(PICTURE.convert("CMYK"), "JPEG", quality=100), PICTURE),
    "palette": (encoded(PICTURE.quantize()), PICTURE),
    "16-bit png": (encoded(DEEP), GREY),
    "16-bit tiff": (encoded(DEEP, "TIFF"), GREY),
    "animation": (
        encoded(PICTURE.quantize(), "GIF", save_all=True, append_images=[image(1, (96, 80))]),
        PICTURE,
    ),
    "transparency": half_clear(),
    **{
        f"rotated {form}": (encoded(PICTURE.rotate(90, expand=True), form, exif=exif(6), **options), PICTURE)
        for form, options in {"JPEG": {"quality": 100, "subsampling": 0}, "PNG": {}, "TIFF": {}}.items()
    },
    "broken exif": (encoded(PICTURE, "JPEG", quality=100, subsampling=0, exif=b"Exif\0\0junk"), PICTURE),
}


@pytest.mark.parametrize("name", TWINS)
def test_a_picture_equals_its_twin(name):
    data, twin = TWINS[name]
    decoded, expected = (
        np.asarray(decode_picture(d, 64), float) for d in (data, encoded(twin.convert("RGB")))
    )
    assert abs(decoded - expected).mean() < 1.5


@pytest.mark.parametrize("share", [0.3, 0.6])
@pytest.mark.parametrize(
    "name", ["jpeg without its end 0", "jpeg without its end 1", "cmyk", "palette", "heic"]
)
def test_a_picture_that_is_largely_missing_fails(name, share):
    data = TWINS[name][0]
    with pytest.raises(RowError, match="cut off"):
        decode_picture(data[: int(len(data) * share)], 64)


@pytest.mark.parametrize("size", [(1, 1), (1, 20_000), (20_000, 2)])
def test_extreme_shapes_stay_small(size):
    assert 224 <= max(decode_picture(png(size=size), 224).size) <= 4 * 224


@given(st.sampled_from([data for data, _ in TWINS.values()]), st.integers(0, 600), st.binary(max_size=8))
def test_damage_gives_pixels_or_a_row_error(data, at, junk):
    try:
        assert decode_picture(data[:at] + junk + data[at + len(junk) + 1 :], 32).mode == "RGB"
    except RowError as error:
        assert error.reason.startswith("picture")


@pytest.mark.parametrize("side", [9_000, 60_000])
def test_a_pixel_bomb_fails_under_a_memory_cap(tmp_path, side):
    header = b"IHDR" + struct.pack(">II", side, side) + png()[24:29]
    (tmp_path / "bomb").write_bytes(png()[:12] + header + struct.pack(">I", zlib.crc32(header)) + png()[33:])
    script = (
        "import resource, sys; from saan.content.pictures.decoding import decode_picture;"
        "resource.setrlimit(resource.RLIMIT_DATA, (2**28, 2**28));"
        "resource.setrlimit(resource.RLIMIT_CPU, (10, 10));"
        "decode_picture(open(sys.argv[1], 'rb').read(), 224)"
    )
    errors = subprocess.run(
        [sys.executable, "-c", script, tmp_path / "bomb"], capture_output=True, text=True
    ).stderr
    assert "RowError: picture has too many pixels" in errors


def test_without_its_extra_a_heic_row_says_what_to_install_and_avif_is_read(score, monkeypatch):
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    pictures = [(ROOT / "tests/upright.heic").read_bytes(), encoded(PICTURE, "AVIF")]
    heic, avif = score([{"image": picture} for picture in pictures])
    assert "pip install '.[heic]'" in heic["error"]
    assert avif["status"] == "image_only"


@pytest.mark.parametrize("count", [1, 7, 8, 9, 400])
def test_descriptors_are_paired_as_opencv_pairs_them(count):
    draw = np.random.default_rng(count)
    seen = draw.integers(0, 256, (count, 32), np.uint8)
    seen[-1] = seen[0]
    known = seen[draw.integers(0, count, 250)] ^ np.packbits(draw.random((250, 256)) < 0.2, axis=1)
    pairs = cv2.BFMatcher(cv2.NORM_HAMMING, crossCheck=True).match(known, seen)
    for most_bits in (0, 56):
        expected = [(pair.queryIdx, pair.trainIdx) for pair in pairs if pair.distance <= most_bits]
        assert list(zip(*HammingTable(seen).mutual_nearest(known, most_bits), strict=True)) == expected
    assert expected


@pytest.mark.parametrize("size", [(301, 300), (300, 301), (640, 200)])
@pytest.mark.parametrize("orientation", [1, 6])
def test_a_jpeg_that_a_page_keeps_as_it_is_has_its_upright_size(size, orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    copy = shrunk(encoded(Image.new("RGB", size), "JPEG", exif=exif), 10**6)
    assert (copy.width, copy.height) == (size if orientation == 1 else size[::-1])
