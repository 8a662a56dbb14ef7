"""Links and PDQ hashes."""

import csv
import json
import random

import pytest
from PIL import Image, ImageOps

from edits import jpeg
from making import ROOT, column, saan, write
from saan.content.links import page_of, pages_linked
from saan.content.pictures.decoding import decode_picture
from saan.content.pictures.pdq import pdq_hash, usable_pdq
from saan.index.hashes import distance

ARTICLE = "https://example.com/health/garlic-cure"
ROCKET, CAT = (Image.open(ROOT / f"examples/pictures/{name}.jpg") for name in ("rocket", "cat"))


@pytest.mark.parametrize(
    "spelling",
    [
        "http://WWW.Example.com/health/garlic-cure/",
        "https://m.example.com/health/garlic-cure/amp#top",
        f"{ARTICLE}?utm_source=x&amp;fbclid=1&any_tracker=2",
        "https://l.facebook.com/l.php?u=https%3A%2F%2Fexample.com%2Fhealth%2Fgarlic-cure&h=1",
        "www.example.com/health/garlic%2Dcure",
    ],
)
def test_every_spelling_of_a_link_is_one_page(spelling):
    assert pages_linked(f"Read this ({spelling}).") == pages_linked(f"看{spelling}真的") == [page_of(ARTICLE)]


def test_other_pages_differ_and_front_pages_and_cut_links_are_none():
    pages = ["/health", "/health/garlic-cures", "/?p=1", "/?p=2", "/view-item?id=1", "/view-item?id=2", "/ж"]
    assert len({page_of(f"https://example.com{page}") for page in pages} - {None}) == len(pages)
    fronts = ["example.com", "example.com/en/?utm_source=a", "example.com/index.html", "twitter.com/someone"]
    assert [page_of(front) for front in (*fronts, "https://[bad", "javascript:a.b")] == [None] * 6
    assert pages_linked("RT @a: look https://t.co/Ab… https://example.com/hea...") == []


def test_a_fakes_link_matches_even_without_words_or_a_readable_picture(score, model, tmp_path):
    check, other_check = "https://example.com/c/garlic", "https://www.snopes.com/garlic"
    known = [
        {
            "id": "garlic",
            "text": f"Wow {ARTICLE} {check} {other_check} https://example.com/",
            "label": "fake",
        },
        {"id": "column", "link": "https://example.com/a/moon", "label": "fake", "url": check},
        {"id": "true", "text": "Hi https://example.com/a/sun", "label": "real"},
    ]
    saan("bank", "add", tmp_path / "bank", write(tmp_path / "known.jsonl", known), "--model", model)
    posts = [
        {"text": f"{ARTICLE}?utm_medium=a"},
        {"text": f"Send it on {ARTICLE}", "image": "missing.png"},
        {"text": "Hello", "link": "https://example.com/a/moon"},
        *({"text": f"See {link}"} for link in (check, other_check, "https://example.com", f"{ARTICLE}s")),
        {"text": "See https://example.com/a/sun"},
    ]
    rows = score(posts, "--bank", tmp_path / "bank", name="posts.jsonl")
    assert column(rows, "claim_match_id") == ["garlic", "garlic", "column"] + [None] * 5
    assert column(rows[:2], "review_reason") == ["claim_match,failed"] * 2
    assert [(match["kind"], match["part"], match["score"]) for match in rows[0]["matches"]] == [
        ("link", "link", 1)
    ]
    assert "shares the link of a known fake" in saan("explain", tmp_path / "out.parquet", "--row", 0)


def test_pdq_agrees_with_metas_hashes(data):
    with (data / "pdq/hashes.csv").open() as file:
        for row in csv.DictReader(file):
            bits, quality = pdq_hash(decode_picture((data / "pdq" / row["image"]).read_bytes(), 224))
            assert distance(bits, bytes.fromhex(row["pdq"])) <= 10  # Meta's bound for an implementation.
            assert (quality < 50) == (row["image"] == "small.jpg")


def test_a_hash_matches_within_31_bits_and_never_a_picture_without_detail(score, model, tmp_path):
    def flipped(picture, count):
        bits = int.from_bytes(pdq_hash(decode_picture(jpeg(picture), 224)).bits)
        return f"{bits ^ sum(1 << bit for bit in random.Random(0).sample(range(256), count)):064X}"

    blank = Image.linear_gradient("L").point(lambda level: level // 8)
    assert usable_pdq(blank) == b""
    hashes = [flipped(ROCKET, 31), flipped(CAT, 32), flipped(blank, 0), "junk"]
    listing = write(tmp_path / "hashes.csv", "\n".join(["pdq", *hashes]).encode())
    assert "not 64 hexadecimal digits: 1" in saan("bank", "add", tmp_path / "bank", listing, "--model", model)
    rows = score([{"image": jpeg(picture)} for picture in (ROCKET, CAT, blank)], "--bank", tmp_path / "bank")
    assert column(rows, "match_score") == [1 - 31 / 256, None, None]
    assert "bank_match" in rows[0]["review_reason"]


@pytest.mark.parametrize("name", ["shared.jsonl", "shared.csv", "shared.parquet"])
def test_an_export_makes_another_bank_without_the_pictures(score, model, tmp_path, name):
    known = [
        {"id": "rocket", "text": f"=1+1 {ARTICLE}", "image": jpeg(ROCKET), "label": "fake"},
        {"id": "cat", "text": None, "image": jpeg(CAT), "label": "real"},
    ]
    saan("bank", "add", tmp_path / "ours", write(tmp_path / "known.parquet", known), "--model", model)
    saan("bank", "export", tmp_path / "ours", "-o", tmp_path / name)
    assert b",=1+1" not in (tmp_path / name).read_bytes()
    saan("bank", "add", tmp_path / "theirs", tmp_path / name, "--model", model)
    posts = [{"text": "Look", "image": jpeg(ImageOps.scale(picture, 0.8), 50)} for picture in (ROCKET, CAT)]
    rows = score([*posts, {"text": ARTICLE}], "--bank", tmp_path / "theirs")
    assert column(rows, "match_label") == ["fake", "real", None]
    assert rows[2]["claim_match_id"] == "rocket"
    ours, theirs = (saan("bank", "export", tmp_path / bank).splitlines() for bank in ("ours", "theirs"))
    assert [json.loads(line)["pdq"] for line in ours] == [json.loads(line)["pdq"] for line in theirs]
