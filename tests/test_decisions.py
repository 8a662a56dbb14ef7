"""Saved decisions as labelled posts."""

import base64
import hashlib
import random

import pytest

from making import png, write
from saan.errors import RowError, SaanError
from saan.reading.check_tables import read_check_tables
from saan.reading.labelled import read_labelled
from saan.reading.options import ReadOptions
from saan.reading.posts import UNSEEN

ORIGINALS, COPIES = [png(0), png(1), png(2)], [png(10), png(11)]
HASHES = [hashlib.sha256(picture).hexdigest() for picture in ORIGINALS]


def embedded(number):
    return {
        "hash": HASHES[number],
        "data": "data:image/png;base64," + base64.b64encode(COPIES[number]).decode(),
    }


@pytest.fixture
def decision(tmp_path):
    def make(row=0, label="fake", minute=0, pictures=(), **others):
        return {
            "id": f"p{row}",
            "text": "words",
            "label": label,
            "source_file": str(tmp_path / "night.parquet"),
            "source_row": row,
            "picture_hash": pictures[0]["hash"] if pictures else None,
            "pictures": list(pictures),
            "decided_at": f"2027-01-02T10:{minute:02}:00.000Z",
        } | others

    return make


def posts_of(location):
    return list(read_labelled(location, ReadOptions()).posts())


def test_originals_are_preferred_and_copies_outlast_the_input(decision, tmp_path):
    night = write(
        tmp_path / "night.parquet",
        [{"image": pictures} for pictures in (ORIGINALS[:2], ORIGINALS[:1], ORIGINALS[2:])],
    )
    lines = [
        decision(0, pictures=[embedded(0), embedded(1)]),
        decision(1, pictures=[{"hash": HASHES[0]}]),
        decision(2, pictures=[{"hash": HASHES[2], "shown_as": HASHES[0]}]),
    ]
    saved = write(tmp_path / "saved/decisions.jsonl", lines)
    assert [list(post.pictures) for post in posts_of(saved)] == [ORIGINALS[:2], ORIGINALS[:1], ORIGINALS[2:]]
    write(night, [{"image": png(5)}])
    assert [list(post.pictures) for post in posts_of(saved)] == [COPIES, COPIES[:1], COPIES[:1]]
    night.unlink()
    assert [list(post.pictures) for post in posts_of(saved)] == [COPIES, COPIES[:1], COPIES[:1]]


def test_a_decision_without_a_copy_needs_its_input(decision, tmp_path):
    line = decision(picture_hash=HASHES[0])
    del line["pictures"]
    saved = write(tmp_path / "decisions.jsonl", [line])
    with pytest.raises(SaanError, match="need their input"):
        posts_of(saved)
    write(tmp_path / "night.parquet", [{"image": ORIGINALS[1]}])
    (problem,) = posts_of(saved)[0].pictures
    assert isinstance(problem, RowError) and "no longer at its row" in str(problem)


@pytest.mark.parametrize("seed", range(5))
def test_the_latest_decision_counts_in_whatever_file_and_order(decision, tmp_path, seed):
    draw = random.Random(seed)
    lines = [decision(draw.randrange(5), draw.choice(["fake", "real", "unsure", None]), n) for n in range(20)]
    expected = {line["id"]: None if line["label"] == "unsure" else line["label"] for line in lines}
    draw.shuffle(lines)
    for number in range(3):
        write(tmp_path / f"saved/{number}/decisions.jsonl", lines[number::3])
    assert sorted((post.id, post.label) for post in posts_of(tmp_path / "saved")) == sorted(expected.items())


def test_two_nights_at_one_path_and_row_are_two_posts(decision, tmp_path):
    lines = [decision(pictures=[embedded(0)]), decision(0, "real", 1, [embedded(1)], id="other")]
    posts = posts_of(write(tmp_path / "decisions.jsonl", lines))
    assert [(post.label, *post.pictures) for post in posts] == [("fake", COPIES[0]), ("real", COPIES[1])]


def test_a_page_made_without_one_nights_pictures_costs_only_those_decisions(decision, tmp_path):
    lines = [
        decision(0, pictures=[{"hash": HASHES[1]}], source_file=str(tmp_path / "earlier.parquet")),
        decision(1, pictures=[embedded(0)]),
    ]
    lost, kept = posts_of(write(tmp_path / "decisions.jsonl", lines))
    assert "neither in its decision nor in its input" in str(lost.pictures[0])
    assert kept.pictures == (COPIES[0],)


def test_a_decision_on_an_unseen_post_never_counts_or_overrides(decision, tmp_path):
    lines = [
        decision(0, "real", 0, story="s"),
        decision(0, "fake", 1, seen=False),
        decision(1, "real", 0, [embedded(0)], seen=False),
        decision(2, None, seen=False, decided_at=None, note="only a note", noted_at="2027-01-02T10:00:00Z"),
    ]
    posts = {post.id: post for post in posts_of(write(tmp_path / "decisions.jsonl", lines))}
    assert set(posts) == {"p0", "p1"}
    assert (posts["p0"].label, posts["p0"].check.story) == ("real", "s")
    assert (posts["p1"].label, posts["p1"].pictures, posts["p1"].error.reason) == (None, (), UNSEEN)


def test_a_debunking_is_real_and_says_nothing_of_its_story(decision, tmp_path):
    saved = write(tmp_path / "decisions.jsonl", [decision(0, "debunks", story="s")])
    for (post,) in posts_of(saved), read_check_tables(saved, ReadOptions()).posts():
        check = post.check
        assert (post.label, check.rating, check.origin, check.story) == (
            "real",
            "debunks it",
            "decision",
            None,
        )
