"""What users stored with a released saan goes on opening, and gives the results that it gave then.

Commit 70b921d made stored/format-1 and commit 7b72f8f stored/format-2, in fp32, from the example posts.
"""

import json
import os
import shutil

import pytest

from making import ROOT, column, read, saan


@pytest.fixture(params=["format-1", "format-2"])
def stored(request, tmp_path, monkeypatch):
    """The working folder becomes a copy of the stored files, whose paths are relative to it."""
    folder = shutil.copytree(ROOT / "tests/stored" / request.param, tmp_path / "stored")
    shutil.copytree(ROOT / "examples/pictures", folder / "incoming/pictures")
    for night in (folder / "incoming").glob("*.jsonl"):
        os.utime(night, (1_700_000_000,) * 2)
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def expected(stored):
    return json.loads((stored / "expected.json").read_text())


def assert_as_stored(rows, expected, names):
    for name in names:
        assert column(rows, name) == [pytest.approx(row[name], abs=1e-3) for row in expected], name


def test_a_stored_model_scores_as_it_did(stored, expected):
    for model in expected.keys() & {"model", "starter"}:
        saan("score", "incoming", "-o", "now.parquet", "--model", model, "--precision", "fp32")
        before = [{"p_claim": None} | row for row in expected[model]]
        assert_as_stored(read("now.parquet"), before, [name for name in before[0] if "match" not in name])


@pytest.mark.parametrize("model", [["--model", "model"], []], ids=["its model", "today's starter"])
def test_a_stored_bank_lists_and_matches_as_it_did(stored, expected, model):
    listed = [json.loads(line) for line in saan("bank", "list", "bank").splitlines()]
    assert_as_stored(listed, expected["bank"], expected["bank"][0])
    saan("score", "incoming", "-o", "now.parquet", "--bank", "bank", *model)
    assert_as_stored(read(stored / "now.parquet"), expected["model"], ["match_label"])
    pictures = {entry["id"]: entry["picture_hash"] for entry in listed}
    for row, before in zip(read("now.parquet"), expected["model"], strict=True):
        assert pictures.get(row["match_id"]) == pictures.get(before["match_id"])
        assert before.get("claim_match_label") in (None, row["claim_match_label"])


def test_a_stored_scored_folder_reads_back_and_makes_a_page(stored, expected):
    assert_as_stored(read(stored / "scored"), expected["model"], expected["model"][0])
    assert "not shown" not in saan("report", "scored", "-o", "page.html", "--explain", 0)
    assert "Eileen Collins" in (stored / "page.html").read_text()


def test_stored_decisions_evaluate_as_they_did_and_train(stored, expected):
    saan("evaluate", "decisions.jsonl", "--model", "model", "--json", "f.json", "--precision", "fp32")
    figures = json.loads((stored / "f.json").read_text())
    assert {name: figures[name] for name in expected["decisions"]} == expected["decisions"]
    saan("train", "decisions.jsonl", "--start-from", "model", "-o", "next")
    saan("score", "incoming", "-o", "now.parquet", "--model", "next", "--precision", "fp32")
    before, after = (
        {row["id"]: row["p_fake"] for row in rows} for rows in (expected["model"], read("now.parquet"))
    )
    decisions = map(json.loads, (stored / "decisions.jsonl").read_text().splitlines())
    towards = {"fake": 1, "real": -1}
    moves = [
        towards[d["label"]] * (after[d["id"]] - before[d["id"]])
        for d in decisions
        if d["label"] in towards and before[d["id"]]
    ]
    assert sum(moves) > 0.01
