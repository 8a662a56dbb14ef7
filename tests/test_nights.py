"""Finished work stays, and an output folder reads back whole."""

import errno
import os
import shutil
import sqlite3
from types import SimpleNamespace

import duckdb
import filelock
import pandas as pd
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from making import ROOT, aged, column, png, read, record_of, saan, write
from saan.encoders.cache import FeatureCache
from saan.encoders.workers import Workers
from saan.queueing.results import SCORE_SCHEMA
from saan.reading.formats.json_types import arrow_type, conform, widen
from saan.scanning.output.destination import METADATA_KEY, read_provenance
from saan.scanning.output.parts import part_schemas, update_columns_file
from saan.scanning.output.tables import OutputLayout


@pytest.fixture
def night(model, tmp_path):
    """Scores in/ to out/, and returns the record."""

    def run(*options, code=0):
        saan("score", tmp_path / "in", "-o", tmp_path / "out", "--model", model, *options, code=code)
        return record_of(tmp_path / "out")

    (tmp_path / "in").mkdir()
    return run


@pytest.fixture
def stored(tmp_path):
    """Makes in/ and out/ what commit 70b921d read and wrote."""
    shutil.copytree(
        ROOT / "tests/stored/format-1/scored", tmp_path / "out", ignore=shutil.ignore_patterns("_runs")
    )
    shutil.copytree(ROOT / "tests/stored/format-1/incoming", tmp_path / "in", dirs_exist_ok=True)
    shutil.copytree(ROOT / "examples/pictures", tmp_path / "in/pictures")
    for file in (tmp_path / "in").glob("*.jsonl"):
        os.utime(file, (1_700_000_000,) * 2)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.glob("*.parquet")}


def test_a_quiet_night_is_no_error(night):
    assert night()["rows"] == 0


def test_a_retry_touches_only_the_failed_rows(night, model, tmp_path):
    names = ["late.png", "junk.png", "never.png", *["taken-down.png"] * 1100, "late.png"]
    write(tmp_path / "in/a.jsonl", [{"text": "a", "image": name} for name in names])
    write(tmp_path / "in/junk.png", b"junk")
    write(tmp_path / "in/taken-down.png", png())
    printed = saan("score", tmp_path / "in", "-o", tmp_path / "out", "--model", model)
    assert "3" in next(line for line in printed.splitlines() if "will retry" in line)
    before = read(tmp_path / "out")

    (tmp_path / "in/taken-down.png").rename(tmp_path / "in/late.png")
    record = night("--threshold", 0.01, "--text-column", "tonight")
    assert (record["rows"], record["rows_retried"], record["rows_to_retry"]) == (3, 3, 1)
    after = read(tmp_path / "out")
    assert [after[1], *after[3:-1]] == [before[1], *before[3:-1]]
    assert after[0]["p_fake"] == after[-1]["p_fake"] == pytest.approx(before[3]["p_fake"])
    assert [(r["rows"], r["rows_to_retry"]) for r in (night(), night())] == [(1, 0), (0, 0)]


def test_a_finished_part_is_rewritten_only_for_a_new_input_or_on_request(night, tmp_path):
    old = write(tmp_path / "in/a.jsonl", [{"text": "old"}])
    night()
    before = contents(tmp_path / "out")
    aged(old, 5)
    write(tmp_path / "in/b.jsonl", [{"text": "new"}])
    record = night("--review-budget", 1, "--fetch-seconds", 5, "--prevalence", 0.1, "--audit-share", 1)
    assert (record["rows"], record["files_unchanged"], record["needs_review"]) == (1, 1, 1)
    assert before.items() < contents(tmp_path / "out").items()
    write(old, [{"text": "odd"}])
    assert (night()["rows"], night("--rescore")["rows"]) == (1, 2)
    assert column(read(tmp_path / "out"), "text") == ["odd", "new"]


def test_released_parts_count_as_finished_and_read_back_with_new_ones(night, stored, tmp_path):
    before, count = contents(tmp_path / "out"), len(read(tmp_path / "out"))
    write(tmp_path / "in/wednesday.jsonl", [{"id": 7, "text": "new", "image": "pictures/cat.jpg"}])
    assert night()["files_unchanged"] == 2
    assert before.items() < contents(tmp_path / "out").items()
    rows = read(tmp_path / "out")
    assert column(rows, "pictures_read") == [None] * count + [1]
    assert rows[-1]["id"] == "7"


def test_a_released_part_has_its_failures_tried_again(night, stored, tmp_path):
    table = pq.read_table(part := tmp_path / "out/monday.scored.parquet")
    before = table.to_pylist()
    failed = before[0] | {"status": "failed", "error": "picture file is missing: x", "p_fake": None}
    note = read_provenance(part).model_copy(update={"failed_tries": 1}).model_dump_json(exclude_unset=True)
    pq.write_table(
        pa.Table.from_pylist([failed, *before[1:]], table.schema.with_metadata({METADATA_KEY: note})), part
    )
    night()
    after = read(part)
    assert (after[0]["status"], after[0]["pictures_read"]) == ("ok", 1)
    kept = [n for n, row in enumerate(before) if n and not row["error"]]
    assert all(before[n].items() <= after[n].items() for n in kept)


def test_a_trial_replaces_no_complete_output(night, model, tmp_path):
    posts = write(tmp_path / "in/a.jsonl", [{"text": "a"}, {"text": "b"}, {"text": "c"}])
    assert [night(*options)["rows"] for options in (["--limit", 1], [], ["--limit", 1, "--rescore"])] == [
        1,
        3,
        1,
    ]
    assert (len(read(tmp_path / "out")), len(read(tmp_path / "out/_trial/a.scored.parquet"))) == (3, 1)
    for options in (["--limit", 1], ["--limit", 2], []):
        assert "trial.scored" not in saan("score", posts, "--model", model, *options)
    assert "a.trial.scored.parquet" in saan("score", posts, "--model", model, "--limit", 1)
    whole = tmp_path / "in/a.scored.parquet"
    assert len(read(whole)) == record_of(whole)["rows"] == 3


def test_a_folder_reads_back_whole_as_columns_come_and_go(night, tmp_path):
    write(tmp_path / "in/a.png", png())
    nights = [
        {"id": 1, "text": "a", "image": None, "gone": True, "user": None, "tags": ["x"]},
        {"id": "b", "text": "b", "image": "a.png", "late": 2, "user": {"name": "ann"}},
        {"id": 3, "text": "c", "image": None, "user": {"age": 4}, "tags": "y"},
    ]
    for number, row in enumerate(nights):
        write(tmp_path / f"in/{number}.jsonl", [row])
        night()
    expected = {
        "id": ["1", "b", "3"],
        "image": [None, "a.png", None],
        "gone": [True, None, None],
        "late": [None, 2, None],
        "user": [None, {"name": "ann", "age": None}, {"name": None, "age": 4}],
        "tags": [["x"], None, None],
        "input_tags": [None, None, "y"],
    }
    parts = str(tmp_path / "out/*.parquet")
    for table in (
        pq.read_table(tmp_path / "out"),
        pa.table(pd.read_parquet(tmp_path / "out")),
        pa.table(duckdb.read_parquet(parts, union_by_name=True)),
    ):
        assert table.select(list(expected)).to_pydict() == expected


values = st.recursive(
    st.none() | st.booleans() | st.integers(0, 2**62) | st.just(0.5) | st.just("x"),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from("ab"), inner),
    max_leaves=4,
)


@given(st.lists(values, min_size=2, max_size=4))
def test_no_change_of_type_between_nights_loses_a_value(tmp_path_factory, nights):
    folder = tmp_path_factory.mktemp("out")
    for number, value in enumerate(nights):
        shape = widen("null", value)
        array = pa.array([conform(value, shape)], arrow_type(shape))
        layout = OutputLayout([pa.schema({"x": array.type})], part_schemas(folder))
        [table] = layout.tables([(1, {"x": array})], iter([dict.fromkeys(SCORE_SCHEMA.names)]))
        pq.write_table(table, folder / f"{number}.scored.parquet")
    update_columns_file(folder)
    filled = [sum(value is not None for value in row.values()) for row in read(folder)]
    assert filled == [value is not None for value in nights]


def test_bare_links_are_reported_and_fail_no_run(night, tmp_path):
    write(tmp_path / "in/a.jsonl", [{"text": text} for text in ("https://t.co/x", "@ann @bob", "words")])
    assert night()["errors"] == {"post has nothing but links or user names": 2}


def test_a_record_in_the_input_folder_is_no_input(night, tmp_path):
    write(tmp_path / "in/a.jsonl", [{"text": "a"}])
    night()
    for _ in range(2):
        night("--record", tmp_path / "in/last.json")
        aged(tmp_path / "in/last.json")
    assert len(read(tmp_path / "out")) == 1


def test_a_read_only_place_suggests_another_output(model, tmp_path, monkeypatch):
    def refuse(*_, **__):
        raise OSError(errno.EROFS, os.strerror(errno.EROFS))

    # Permissions would not stop a test that runs as root.
    monkeypatch.setattr(filelock.FileLock, "acquire", refuse)
    printed = saan("score", write(tmp_path / "a.jsonl", [{"text": "a"}]), "--model", model, code=1)
    assert (
        printed
        == f"Error: Cannot write in {tmp_path}: Read-only file system. Choose another place with -o.\n"
    )


def test_too_old_a_sqlite_is_named_before_any_scoring(score, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 7, 17))
    assert "SQLite" in score([{"text": "a"}], code=1)


@pytest.mark.parametrize(("system", "is_kept"), [("nfs4", False), ("fuse.sshfs", False), ("ext4", True)])
def test_the_cache_is_off_on_a_network_file_system(tmp_path, monkeypatch, system, is_kept):
    mounts = [
        SimpleNamespace(mountpoint=str(at), fstype=kind, opts="rw")
        for at, kind in (("/", "xfs"), (tmp_path, system))
    ]
    monkeypatch.setattr(psutil, "disk_partitions", lambda **_: mounts)
    monkeypatch.setenv("SAAN_CACHE_DIR", str(tmp_path))
    FeatureCache(1, Workers(0)).put({b"key": {"a": torch.ones(1)}})
    assert bool(FeatureCache(1, Workers(0)).get([b"key"])) == is_kept == ("cache is off" not in saan("cache"))
