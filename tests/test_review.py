"""The bank, the queue and the explanations."""

import json
import random
import shutil
import sqlite3

import pytest
from PIL import Image

from edits import EDITS, jpeg
from making import ROOT, column, labelled_rows, png, read, saan, write
from saan.data.pictures import decode_picture
from saan.encoders.pipeline import Runtime
from saan.hardware import choose_hardware
from saan.model import load_model
from saan.review.explain import evidence, explain, without
from saan.review.signals import claim_key, is_unfit
from saan.scoring.scorer import Scorer

PICTURES = ROOT / "examples/pictures"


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
    assert column(rows, "match_id") == ["rocket"] * 7 + ["astronaut"] * 7 + [None] * 2
    assert all("bank_match" in row["review_reason"] for row in rows[:14])
    assert column(rows, "p_fake") == column(read(tmp_path / "plain.parquet"), "p_fake")
    groups = column(rows, "repost_group")
    assert len({groups[0], groups[7], groups[14], groups[15]}) == 4


def test_copies_are_one_group_and_a_doctored_picture_is_another(tmp_path):
    original, draw = Image.open(PICTURES / "rocket.jpg"), random.Random(0)
    copies = [original, *(EDITS[name](original, draw) for name in ("resized", "recompressed"))]
    pictures = [*map(jpeg, copies), (PICTURES / "giant-cat.jpg").read_bytes()]
    saan("score", write(tmp_path / "p.parquet", [{"text": "The same claim", "image": p} for p in pictures]))
    groups = column(read(tmp_path / "p.scored.parquet"), "repost_group")
    assert groups[0] == groups[1] == groups[2] != groups[3]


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


def test_a_bank_outlives_retraining_and_refuses_what_it_cannot_read(score, train, bank, tmp_path):
    posts = [{"image": png()}]
    assert score(posts, "--bank", bank, "--model", train(labelled_rows(30, 2)))[0]["match_score"] > 0.99
    other = train(labelled_rows(30), encoders={"resnet_size": 96})
    assert "Build a new bank" in score(posts, "--bank", bank, "--model", other, code=1)
    assert "not a bank" in score(posts, "--bank", tmp_path / "none", code=1)
    with sqlite3.connect(bank / "bank.sqlite") as database:
        database.execute("UPDATE about SET format_version = 2")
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


def test_each_reason_sends_a_post_to_review(score):
    rows = score([{"text": "这是一条假新闻"}, {"text": None}, {"text": "hoax"}], "--audit-share", 0)
    assert ["model_unfit" in (row["review_reason"] or "") for row in rows] == [True, False, False]
    assert rows[1]["review_reason"] == "failed"
    [at_threshold] = score([{"text": "hoax"}], "--threshold", rows[2]["p_fake"], "--audit-share", 1)
    assert (at_threshold["predicted_label"], at_threshold["review_reason"]) == ("fake", "uncertain,audit")
    assert [is_unfit(text, "zh") for text in ("Plain English", "新的 iPhone 发布", "123")] == [
        True,
        False,
        False,
    ]


def test_a_text_far_from_its_picture_is_queued(tmp_path):
    texts = (
        "Close-up of a tabby cat's face",
        "Parliament passed the budget for the railway tunnel on Tuesday",
    )
    saan(
        "score", write(tmp_path / "p.jsonl", [{"text": t, "image": str(PICTURES / "cat.jpg")} for t in texts])
    )
    reasons = column(read(tmp_path / "p.scored.parquet"), "review_reason")
    assert ["text_far_from_picture" in (reason or "") for reason in reasons] == [False, True]


def test_the_budget_keeps_the_most_urgent_groups_whole(score):
    rows = labelled_rows(30, 3)
    scored = score(rows + rows[:5] * 3, "--audit-share", 1, "--review-budget", 7)
    queued, rest = ([row for row in scored if row["needs_review"] is wanted] for wanted in (True, False))
    assert len(set(column(queued, "repost_group"))) == 7
    assert not set(column(queued, "repost_group")) & set(column(rest, "repost_group"))
    assert min(column(queued, "review_priority")) >= max(column(rest, "review_priority"))


def test_removing_the_parts_shown_moves_the_score_most():
    scorer = Scorer(load_model(), Runtime(choose_hardware()))
    picture = (PICTURES / "giant-cat.jpg").read_bytes()
    found = explain(
        scorer, "Unbelievable photo of a giant cat over the launch pad, officials report", picture
    )
    spans, image = [word for word, _ in found.words], decode_picture(picture, 336)
    words = sorted(range(len(spans)), key=lambda index: found.words[index][1])
    cells = sorted(range(9), key=found.regions.__getitem__)
    removed = [([], []), (words[-3:], []), (words[:3], []), ([], cells[-3:]), ([], cells[:3])]
    whole, *others = evidence(scorer, [without(spans, image, set(w), set(c)) for w, c in removed])
    assert cells[-1] in (2, 5)  # Where the cat is.
    assert others[0] < min(whole, others[1])
    assert others[2] < min(whole, others[3])


def test_a_report_needs_neither_its_input_nor_its_model(model, tmp_path):
    moved = shutil.copytree(model, tmp_path / "model")
    posts, scored = write(tmp_path / "p.parquet", labelled_rows(4)), tmp_path / "p.scored.parquet"
    saan("score", posts, "--model", moved)
    shutil.rmtree(moved)
    assert "Scores are not explained" in saan("report", scored, "-o", tmp_path / "page.html")
    write(posts, labelled_rows(4, 1))
    assert "no longer at its row" in saan("report", scored, "-o", tmp_path / "page.html")
    assert "not written by" in saan("report", posts, "-o", tmp_path / "page.html", code=1)
    assert "overwritten" in saan("report", scored, "-o", posts, code=2)
    posts.unlink()
    assert "Pictures are not shown" in saan("report", scored, "-o", tmp_path / "page.html")
    assert "data:image" not in (tmp_path / "page.html").read_text()
