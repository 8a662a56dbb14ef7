"""Known pictures, the bank's entries and repost groups."""

import json
import random
import shutil
import sqlite3
import subprocess
import sys

import pytest
from PIL import Image, ImageOps

from edits import EDITS, jpeg
from making import ROOT, column, png, read, saan, write
from saan.bank.opening import open_bank
from saan.content.keys import claim_key
from screenshots import LAYOUTS

PICTURES = ROOT / "examples/pictures"
NOTICES = [
    "The water supply has been poisoned. Do not drink from the tap tonight.",
    "Lost dog near the river path, brown collar. Please call if you see him.",
    "The water supply has been repaired. You can wash and cook again.",
]


def photo(name):
    return (PICTURES / f"{name}.jpg").read_bytes()


def halved(name):
    return jpeg(ImageOps.scale(Image.open(PICTURES / f"{name}.jpg"), 0.5), 60)


def listed(bank, *names):
    entries = map(json.loads, saan("bank", "list", bank).splitlines())
    return [tuple(entry[name] for name in names) for entry in entries]


@pytest.fixture
def add(model, tmp_path):
    """Adds rows to the bank `tmp_path / "bank"`, and returns what was printed."""
    return lambda rows, name="known.parquet": saan(
        "bank", "add", tmp_path / "bank", write(tmp_path / name, rows), "--model", model
    )


def test_the_bank_finds_edited_copies_and_changes_no_label(tmp_path):
    known = [
        {"id": name, "image": str(PICTURES / f"{name}.jpg"), "label": "fake"}
        for name in ("rocket", "astronaut")
    ]
    saan("bank", "add", tmp_path / "bank", write(tmp_path / "known.jsonl", known))
    draw = random.Random(0)
    copies = [jpeg(edit(Image.open(row["image"]), draw)) for row in known for edit in EDITS.values()]
    pictures = [*copies, (PICTURES / "cat.jpg").read_bytes(), (PICTURES / "coffee.jpg").read_bytes()]
    posts = write(tmp_path / "posts.parquet", [{"text": "The same claim", "image": p} for p in pictures])
    saan("score", posts, "--bank", tmp_path / "bank")
    saan("score", posts, "-o", tmp_path / "plain.parquet")
    rows = read(tmp_path / "posts.scored.parquet")
    assert column(rows[-2:], "match_id") == [None] * 2
    made = [(row["id"], edit) for row in known for edit in EDITS]
    missed = {copy for copy, row in zip(made, rows, strict=False) if row["match_id"] != copy[0]}
    # A known miss: dark letters across thin detail on a plain sky pass for another caption.
    assert missed <= {("rocket", "handle")}
    assert all("bank_match" in row["review_reason"] for row in rows if row["match_id"])
    assert column(rows, "p_fake") == column(read(tmp_path / "plain.parquet"), "p_fake")
    groups = column(rows, "repost_group")
    assert len({groups[0], groups[len(EDITS)], groups[-2], groups[-1]}) == 4


def test_copies_are_one_group_and_a_doctored_picture_is_another(score):
    original, draw = Image.open(PICTURES / "rocket.jpg"), random.Random(0)
    copies = [original, *(EDITS[name](original, draw) for name in ("resized", "recompressed"))]
    patched = original.copy()
    patched.paste("red", (20, 20, 40, 40))
    pictures = [*map(jpeg, copies), photo("giant-cat"), jpeg(patched)]
    groups = column(score([{"text": "The same claim", "image": p} for p in pictures]), "repost_group")
    assert groups[0] == groups[1] == groups[2]
    assert len(set(groups)) == 3


def test_a_group_shares_every_picture(score):
    albums = [["cat", "rocket"], ["cat", "coffee"], ["cat"]]
    pictures = [*(list(map(photo, album)) for album in albums), [photo("cat"), b"junk"]]
    pictures.append([halved("cat"), halved("rocket")])
    groups = column(score([{"text": "Look", "image": album} for album in pictures]), "repost_group")
    assert len(set(groups[:4])) == 4
    assert groups[4] == groups[0]


def test_screenshots_of_one_layout_are_different_pictures(add, score, tmp_path):
    shots = {name: [draw(words, random.Random(0)) for words in NOTICES] for name, draw in LAYOUTS.items()}
    add([{"id": name, "image": jpeg(of_layout[0]), "label": "fake"} for name, of_layout in shots.items()])
    pictures = [jpeg(ImageOps.scale(shot, 0.7), 60) for of_layout in shots.values() for shot in of_layout]
    rows = score([{"text": "Look at this", "image": p} for p in pictures], "--bank", tmp_path / "bank")
    assert column(rows, "match_id") == [match for name in shots for match in (name, None, None)]
    assert len(set(column(rows, "repost_group"))) == len(rows)


def test_any_picture_of_a_post_matches_any_of_an_entry_and_a_fake_goes_first(add, score, tmp_path):
    add(
        [
            {"id": "lie", "image": [photo("coffee"), photo("rocket")], "label": "fake"},
            {"id": "truth", "image": [photo("astronaut")], "label": "real"},
        ]
    )
    albums = [
        [photo("cat"), halved("rocket")],
        [photo("astronaut"), b"junk", photo("coffee")],
        [photo("cat")],
    ]
    rows = score([{"image": album} for album in albums], "--bank", tmp_path / "bank")
    assert column(rows, "match_id") == ["lie", "lie", None]
    assert column(rows, "match_picture") == [2, 3, None]


def test_only_a_post_that_was_seen_whole_is_cleared(add, score, tmp_path):
    add([{"text": "Launch day", "image": photo("rocket"), "label": "real"}])
    captioned = jpeg(EDITS["caption bar"](Image.open(PICTURES / "rocket.jpg"), random.Random(0)))
    albums = [[halved("rocket")], [captioned], [photo("rocket"), photo("cat")], [photo("rocket"), b"junk"]]
    posts = [{"text": "Launch day!", "image": album} for album in albums]
    rows = score([*posts, {"text": "Missile", "image": [photo("rocket")]}], "--bank", tmp_path / "bank")
    assert column(rows, "match_label") == ["real"] * 5
    assert column(rows, "needs_review") == [False, True, True, True, True]


def test_an_id_from_two_files_names_two_entries(add, score, tmp_path):
    bank, first = tmp_path / "bank", [{"id": 1, "text": "Rocket", "image": photo("rocket"), "label": "fake"}]
    add(first, "monday.parquet")
    assert "1~2" in add([{"id": 1, "text": "Cat", "image": photo("cat"), "label": "real"}], "tuesday.parquet")
    add(first, "monday.parquet")
    assert listed(bank, "id", "source") == [("1", "monday.parquet"), ("1~2", "tuesday.parquet")]
    rows = score([{"image": photo(name)} for name in ("rocket", "cat")], "--bank", bank)
    with open_bank(bank) as opened:
        shown = [opened.entry(name) for name in column(rows, "match_id")]
    assert [entry.text for entry in shown] == ["Rocket", "Cat"]
    assert shown[0].pictures != shown[1].pictures
    saan("bank", "remove", bank, "1")
    assert listed(bank, "id", "text") == [("1~2", "Cat")]


@pytest.mark.parametrize("withdrawn", ["unsure", None])
def test_the_latest_label_of_a_post_counts(add, score, tmp_path, withdrawn):
    def decide(label, picture):
        other = {"id": "8", "text": "Cup", "image": photo("coffee"), "label": "fake"}
        return add([{"id": "7", "text": "Rocket", "image": picture, "label": label}, other])

    decide("fake", photo("rocket"))
    decide(withdrawn, photo("cat"))  # Another post, with the same id and words.
    decide("real", halved("rocket"))
    assert sorted(listed(tmp_path / "bank", "id", "label")) == [("7", "real"), ("8", "fake")]
    assert "no longer labelled fake or real: 1" in decide(withdrawn, photo("rocket"))
    assert score([{"image": photo("rocket")}], "--bank", tmp_path / "bank")[0]["match_id"] is None
    with open_bank(tmp_path / "bank") as opened:
        assert opened.database.execute("SELECT count(*) FROM pictures").fetchone() == (1,)


def test_a_bank_of_format_1_is_upgraded_only_by_a_change(tmp_path):
    bank = shutil.copytree(ROOT / "tests/stored/format-1/bank", tmp_path / "bank")
    with sqlite3.connect(bank / "bank.sqlite") as database:
        database.execute("UPDATE entries SET id = 'same'")
    before = (bank / "bank.sqlite").read_bytes()
    original, draw = Image.open(PICTURES / "giant-cat.jpg"), random.Random(0)
    pictures = [
        *(jpeg(edit(original, draw)) for edit in EDITS.values()),
        halved("astronaut"),
        photo("coffee"),
    ]
    posts = write(tmp_path / "posts.parquet", [{"image": picture} for picture in pictures])

    def matches():
        saan("score", posts, "--bank", bank)
        return column(read(tmp_path / "posts.scored.parquet"), "match_id")

    assert matches() == ["same"] * len(EDITS) + ["same~2", None]
    assert (bank / "bank.sqlite").read_bytes() == before
    new = write(tmp_path / "new.parquet", [{"id": "cup", "image": photo("coffee"), "label": "fake"}])
    saan("bank", "add", bank, new)
    assert [path.name for path in bank.glob("*.sqlite")] == ["bank.sqlite"]
    assert matches() == ["same"] * len(EDITS) + ["same~2", "cup"]


@pytest.mark.slow
def test_a_scan_without_a_bank_imports_nothing_for_one():
    script = "import sys, saan.scanning.run, saan.scanning.row_scorer; print(*sys.modules)"
    imported = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert not {"cv2", "faiss", "timm", "saan.bank.signals.claims"} & set(imported.stdout.split())


@pytest.fixture
def bank(model, tmp_path):
    rows = [
        {"id": "lie", "text": "a false claim", "image": png(), "label": "fake"},
        {"id": "truth", "text": "a true caption", "image": png(), "label": "real"},
        {"id": "junk", "text": "a", "image": b"junk", "label": "fake"},
    ]
    assert "posts 2, new pictures 1" in saan(
        "bank", "add", tmp_path / "bank", write(tmp_path / "k.parquet", rows), "--model", model
    )
    return tmp_path / "bank"


def test_entries_are_matched_by_claim_listed_and_removed(score, bank):
    posts = [{"text": text, "image": png()} for text in ("A true caption!", "something new")]
    assert column(score(posts, "--bank", bank), "match_label") == ["real", "fake"]
    assert "Nothing was removed" in saan("bank", "remove", bank, "lie", "nope", code=1)
    saan("bank", "remove", bank, "lie")
    assert [json.loads(line)["id"] for line in saan("bank", "list", bank).splitlines()] == ["truth"]
    saan("bank", "remove", bank, "truth")
    assert column(score(posts, "--bank", bank), "match_id") == [None, None]


def test_a_bank_serves_any_model_and_refuses_what_it_cannot_read(score, bank, tmp_path):
    posts = [{"image": png()}]
    [row] = score([{"image": png(size=(96, 80))}], "--bank", bank, "--model", ROOT / "models/saan/starter")
    assert row["match_id"] == "lie"
    assert "not a bank" in score(posts, "--bank", tmp_path / "none", code=1)
    with sqlite3.connect(bank / "bank.sqlite") as database:
        database.execute("UPDATE about SET format_version = 99")
    assert "Upgrade saan" in score(posts, "--bank", bank, code=1)
    (bank / "bank.sqlite").write_bytes(b"junk" * 100)
    assert "damaged" in score(posts, "--bank", bank, code=1)


def test_retweets_are_one_group_and_other_claims_stay_apart(score):
    retweets = [f"RT @user{n}: Shark in the street! http://t.co/{n}" for n in range(300)]
    texts = [*retweets, "shark in the street", "FAKE: Shark in the street!", "An aquarium in Kuwait"]
    groups = column(score([{"text": text, "image": png()} for text in texts]), "repost_group")
    assert len(set(groups[:301])) == 1
    assert len(set(groups)) == 3
    assert len({claim_key(text) for text in ("1.5 dead", "15 dead", "15 dead?", "15 dead ❌")}) == 4
