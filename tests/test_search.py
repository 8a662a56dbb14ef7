"""`saan stories` and `saan search`."""

import json
import shutil

import numpy as np
import pytest
from PIL import Image

from making import column, encoded, png, saan, write
from saan.content.pictures.pdq import usable_pdq
from test_stories import UNRELATED, WATER

SHARK = "A shark swims along the flooded motorway"


def post(name, text, day, image=None):
    return {"id": name, "text": text, "image": image, "time": f"2026-03-{day:02}T12:00:00Z", "views": 10}


@pytest.fixture(scope="module")
def scored(model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("nights")
    nights = {
        1: [post(f"shark-{n}", SHARK, 1, png(1)) for n in range(6)] + [post("water-0", WATER[0], 1)],
        2: [post("shark-6", None, 2, png(1, size=(96, 80))), post("other", UNRELATED[0], 2, png(2))],
        3: [post(f"water-{n + 1}", text, 3) for n, text in enumerate(WATER)]
        + [post("escape", "\x1b[2J a b c", 3)],
    }
    for day, rows in nights.items():
        write(folder / f"in/{day}.parquet", rows)
        saan("score", folder / "in", "-o", folder / "out", "--model", model, "--reach-column", "views")
    return folder / "out"


def lines(*arguments):
    return [json.loads(line) for line in saan(*arguments, "--json", "-").splitlines()]


def test_stories_are_listed_by_size_or_growth_with_their_days(scored):
    shark, water, *_ = lines("stories", scored)
    assert (shark["posts"], shark["reach"], shark["wordings"], shark["verdict"]) == (
        7,
        70,
        [SHARK],
        "unchecked",
    )
    assert water["by_day"] == [
        {"day": "2026-03-01", "posts": 1, "reach": 10},
        {"day": "2026-03-03", "posts": 3, "reach": 30},
    ]
    assert sorted(water["wordings"]) == sorted(WATER)
    for options in (["--growing"], ["--days", 1]):
        first, _ = lines("stories", scored, *options)
        assert (first["story"], first["first_seen"][:10]) == (water["story"], "2026-03-01")
    assert "\x1b" not in saan("stories", scored) + saan("search", scored, "a b c")
    assert lines("stories", scored / "_history") == lines("stories", scored / "1.scored.parquet")


def test_a_long_history_is_ranked_in_shares_with_the_same_result(scored, monkeypatch):
    whole = [lines("stories", scored, *options) for options in ([], ["--growing"], ["--top", 2])]
    monkeypatch.setattr("saan.review.past_posts._POSTS_IN_A_SHARE", 3)
    assert [lines("stories", scored, *options) for options in ([], ["--growing"], ["--top", 2])] == whole


def test_a_storys_verdict_comes_from_its_matches_or_a_decision(score, model, tmp_path):
    bank = tmp_path / "bank"
    saan(
        "bank",
        "add",
        bank,
        write(tmp_path / "k.jsonl", [{"id": "k", "text": WATER[0], "label": "fake"}]),
        "--model",
        model,
    )
    rows = score([{"text": text} for text in (*WATER[:2], SHARK)], "--bank", bank)
    where = {"source_file": "posts.parquet", "source_row": 2, "picture_hash": None}
    decision = where | {"text": SHARK, "story": rows[2]["story"], "label": "real"}
    saan("bank", "add", bank, write(tmp_path / "d.jsonl", [decision]), "--model", model)
    listed = lines("stories", tmp_path / "out.parquet")
    assert column(listed, "verdict") == ["matches fake", "decided real"]
    assert column(listed[0]["matches"], "entry") == ["k"]
    assert "--history" in saan("search", tmp_path / "out.parquet", SHARK, code=1)


def test_past_posts_are_found_for_a_claim_or_a_picture_also_after_a_move(scored, tmp_path):
    moved = scored.rename(tmp_path / "moved")
    try:
        found = lines("search", moved, "Somebody poisoned the tap water in the city")
        assert sorted(column(found, "id")) == [f"water-{n}" for n in range(4)]
        assert set(column(found, "text")) == set(WATER)
        assert column(found, "score") == sorted(column(found, "score"), reverse=True)
    finally:
        shutil.move(moved, scored)
    (tmp_path / "copy.png").write_bytes(png(1, size=(240, 200)))
    found = lines("search", scored, "--picture", tmp_path / "copy.png")
    assert sorted(column(found[:7], "id")) == [f"shark-{n}" for n in range(7)]
    assert lines("search", scored, UNRELATED[3]) == []
    assert "nothing to search for" in saan("search", scored, "--picture", tmp_path / "none.png", code=1)


def test_past_posts_are_found_for_a_banks_fakes(scored, model, tmp_path):
    known = [
        {"id": "water", "text": WATER[0], "image": None, "label": "fake"},
        {"id": "shark", "image": png(1), "label": "fake"},
        {"id": "lane", "text": UNRELATED[0], "label": "real"},
    ]
    saan("bank", "add", tmp_path / "bank", write(tmp_path / "k.parquet", known), "--model", model)
    found = lines("search", scored, "--bank", tmp_path / "bank")
    assert [post["id"].partition("-")[0] for post in found] == column(found, "entry")
    assert len(found) == 11


def test_past_posts_are_found_for_a_banks_links_and_hashes(model, tmp_path):
    photo = Image.fromarray(np.random.default_rng(0).integers(0, 256, (18, 24), np.uint8)).resize((640, 480))
    posts = [
        {"id": "text", "text": "Look\nhttps://m.hoax.example/the-Story/?utm_source=x\nnow"},
        {"id": "column", "text": "Look", "link": "https://youtu.be/a-1_b"},
        {"id": "other", "text": "Look https://hoax.example/other/the-Story"},
        {"id": "copy", "image": encoded(photo.resize((300, 225)), "JPEG")},
        {"id": "unrelated", "image": png(2)},
    ]
    rows = [dict.fromkeys(("text", "link", "image")) | post for post in posts]
    saan("score", write(tmp_path / "in.parquet", rows), "-o", tmp_path / "out", "--model", model)
    known = [
        {"id": "page", "link": "http://hoax.example/the-Story", "label": "fake"},
        {"id": "video", "link": "https://www.youtube.com/watch?v=a-1_b", "label": "fake"},
        {"id": "hash", "pdq": usable_pdq(photo).hex(), "label": "fake"},
    ]
    saan("bank", "add", tmp_path / "bank", write(tmp_path / "k.jsonl", known), "--model", model)
    found = lines("search", tmp_path / "out", "--bank", tmp_path / "bank")
    assert {post["id"]: (post["by"], post["entry"]) for post in found} == {
        "text": ("link", "page"),
        "column": ("link", "video"),
        "copy": ("pdq", "hash"),
    }
