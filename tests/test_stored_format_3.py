"""A bank of format 3, a history, scored files and the story page's decisions go on opening.

Commit bc8bf73 made stored/format-3 in fp32, with the model of stored/format-2. Two nights were scored against
claims, a link, a hash and a video. They were decided on the page, and the decisions were added to the bank.
Only the paths in the scored files and the decisions were changed since, to be relative.
"""

import json
import os
import shutil
from pathlib import Path

import pytest

from making import ROOT, column, read, saan, write

# The stored history would otherwise be forgotten 90 days after it was made.
AS_STORED = ("--model", "model", "--precision", "fp32", "--history-days", 36_500)


@pytest.fixture(autouse=True)
def expected(tmp_path, monkeypatch):
    """The working folder becomes a copy of the stored files."""
    folder = shutil.copytree(ROOT / "tests/stored/format-3", tmp_path / "stored")
    shutil.copytree(ROOT / "tests/stored/format-2/model", folder / "model")
    shutil.copytree(ROOT / "examples/pictures", folder / "incoming/pictures")
    for night in (folder / "incoming").glob("*.jsonl"):
        os.utime(night, (1_700_000_000,) * 2)
    monkeypatch.chdir(folder)
    return json.loads((folder / "expected.json").read_text())


def printed_lines(*arguments):
    return [json.loads(line) for line in saan(*arguments).splitlines()]


def assert_as_stored(rows, stored_rows):
    assert [{name: row[name] for name in stored_rows[0]} for row in rows] == stored_rows


@pytest.mark.parametrize("has_index", [True, False], ids=["whole", "bank.sqlite alone"])
def test_the_bank_lists_and_matches_as_it_did(expected, has_index):
    if not has_index:
        shutil.rmtree("bank/index")
    assert_as_stored(printed_lines("bank", "list", "bank"), expected["bank"])
    saan("score", "incoming", "-o", "now.parquet", "--bank", "bank", *AS_STORED)
    for row in read("now.parquet"):
        found = {f"{match['kind']} {match['entry']} {match['label']}" for match in row["matches"]}
        assert found >= set(expected["matches"][row["id"]]), row["id"]
        assert bool(found) == bool(expected["matches"][row["id"]]), row["id"]


def test_the_bank_takes_changes_and_knows_its_decisions(expected):
    saan("bank", "add", "bank", "decisions.jsonl")
    saan("bank", "remove", "bank", "hash")
    kept = {entry["id"] for entry in expected["bank"]} - {"hash"}
    assert set(column(printed_lines("bank", "list", "bank"), "id")) == kept


def test_the_history_lists_its_stories_and_is_searched(expected):
    listed = {story["story"]: story for story in printed_lines("stories", "scored", "--json", "-")}
    assert len(listed) == len(expected["stories"])
    assert_as_stored([listed[story["story"]] for story in expected["stories"]], expected["stories"])
    by_words = printed_lines("search", "scored", "A cup of coffee as large as a galaxy", "--json", "-")
    assert column(by_words, "id") == ["again", "6"]
    by_picture = printed_lines(
        "search", "scored", "--picture", "incoming/pictures/space-cup.jpg", "--json", "-"
    )
    assert column(by_picture, "id") == ["6"]


def test_another_night_keeps_the_parts_and_goes_on_with_their_stories(expected):
    posts = [
        {"id": "retold", "text": "Telescope spots a cup of coffee the size of a galaxy", "image": None},
        {"id": "reused", "text": "Rocket fuel leak shuts the whole coast", "image": "pictures/rocket.jpg"},
    ]
    write(Path("incoming/wednesday.jsonl"), [post | {"time": "2027-01-08T12:00:00Z"} for post in posts])
    saan("score", "incoming", "-o", "scored", *AS_STORED)
    *before, retold, reused = read("scored")
    assert_as_stored(before, expected["scored"])
    assert retold["story"] == next(row["story"] for row in before if row["id"] == "6")
    assert reused["earlier_use"]["id"] == "1"


def test_the_scored_files_and_decisions_make_a_page_and_figures(expected):
    printed = saan("report", "scored", "-o", "page.html", "--explain", 0, "--decisions", "decisions.jsonl")
    assert "not shown" not in printed
    assert "A montage." in Path("page.html").read_text()
    assert "space-cup" in saan("explain", "scored", "again")
    saan("evaluate", "decisions.jsonl", "--model", "model", "--json", "f.json", "--precision", "fp32")
    figures = json.loads(Path("f.json").read_text())
    assert {name: figures[name] for name in expected["decisions"]} == expected["decisions"]
