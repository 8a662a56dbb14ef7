"""A bank on disk: its revisions, its index, old formats and full disks."""

import os
import resource
import shutil
import sqlite3
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import saan as library
from making import ROOT, column, png, read, saan, write
from saan.bank import shards, upgrade, writer
from saan.bank.describing import Describer
from saan.bank.opening import open_bank
from saan.bank.signals.pictures import Pictures
from saan.index import vectors
from saan.index.shards import write_shard


def known(*numbers, **values):
    return [{"id": str(n), "image": [png(n, size=(240, 200))], "label": "fake"} | values for n in numbers]


def copies(*numbers):
    return [{"image": png(n, size=(360, 300))} for n in numbers]


@pytest.fixture
def add(model, tmp_path):
    return lambda rows: saan(
        "bank", "add", tmp_path / "bank", write(tmp_path / "k.parquet", rows), "--model", model
    )


def pictures_in(bank):
    with open_bank(bank) as opened:
        return opened.database.execute("SELECT count(*) FROM pictures").fetchone()[0]


def test_a_scan_and_its_late_workers_see_one_state_of_the_bank(add, model, tmp_path):
    def scorer(**options):
        return library.TableScorer(library.load_model(model), library.ScoreOptions(bank=bank, **options))

    def found(scorer):
        return scorer.score(pa.Table.from_pylist(copies(1, 2, 3))).column("match_label").to_pylist()

    bank = tmp_path / "bank"
    add(known(1, 2))
    with open_bank(bank) as held:
        early = scorer()
        saan("bank", "remove", bank, "1")
        add(known(2, label="real") + known(3))
        assert found(early) == found(scorer(bank_revision=held.revision)) == ["fake", "fake", None]
        assert found(scorer()) == [None, "real", "fake"]
    del early
    add(known(3))
    assert pictures_in(bank) == len(list((bank / "index").iterdir())) == 2


def test_adding_again_loses_no_picture_and_encodes_nothing(add, score, tmp_path, monkeypatch):
    album, words = [png(n, size=(240, 200)) for n in (1, 2)], "A"
    add(known(1, image=album, text=words))
    for again in (album[:1], [b"junk", album[1]], [b"junk"], [png(1, size=(120, 100))]):
        add(known(1, image=again, text=words))
        assert column(score(copies(1, 2), "--bank", tmp_path / "bank"), "match_id") == ["1", "1"]
    monkeypatch.delattr(Describer, "encode")
    assert "posts 1" in add(known(1, image=album, text=words))


def test_many_shards_find_what_one_does_and_only_changed_ones_are_written(add, score, tmp_path, monkeypatch):
    for module in (shards, writer):
        monkeypatch.setattr(module, "SHARD_ITEMS", 4)
    index = tmp_path / "bank/index"
    add(known(*range(10)))
    before = set(index.iterdir())
    add(known(10))
    assert (len(before), len(before - set(index.iterdir()))) == (3, 1)
    first, second, _ = index.iterdir()
    shutil.rmtree(first)
    (second / "vectors.npy").write_bytes(b"junk")
    rows = score(copies(*range(12)), "--bank", tmp_path / "bank")
    assert column(rows, "match_id") == [*map(str, range(11)), None]


def test_a_new_version_of_a_signal_describes_the_entries_once(add, score, tmp_path, monkeypatch):
    add(known(1, 2))
    monkeypatch.setattr(Pictures, "version", 99)
    for _ in range(2):
        assert column(score(copies(2, 3), "--bank", tmp_path / "bank"), "match_id") == ["2", None]
        monkeypatch.setattr(Describer, "encode", None)


@given(st.integers(1, 5000), st.integers(1, 70))
def test_the_nearest_vectors_are_those_of_a_plain_search(tmp_path_factory, rows, count):
    stored, queries = (np.random.default_rng(n).normal(size=(n, 8)).astype(np.float32) for n in (rows, count))
    shard = write_shard(tmp_path_factory.mktemp("shard"), np.arange(rows), vectors.quantised(stored))
    cosines = vectors.unit(queries) @ vectors.unit(stored).T
    for row, found in zip(cosines, vectors.nearest(shard, queries, 3), strict=True):
        assert row[found] == pytest.approx(np.sort(row)[::-1][:3], abs=0.02)


@pytest.fixture(params=["format-1", "format-2"])
def old_bank(request, tmp_path):
    return shutil.copytree(ROOT / "tests/stored" / request.param / "bank", tmp_path / "old")


def test_a_killed_upgrade_leaves_the_old_bank(old_bank):
    before = (old_bank / "bank.sqlite").read_bytes()
    script = (
        "import os; from saan.bank.writer import BankWriter; from saan_cli.main import main\n"
        "BankWriter.put_entry = lambda *_: os._exit(9); main()"
    )
    assert subprocess.run([sys.executable, "-c", script, "bank", "remove", old_bank, "2"]).returncode == 9
    assert (old_bank / "bank.sqlite").read_bytes() == before
    with sqlite3.connect(old_bank / "bank.sqlite") as database:
        (count,) = database.execute("SELECT count(*) FROM entries").fetchone()
    assert len(saan("bank", "list", old_bank).splitlines()) == count


def test_a_read_only_old_bank_is_upgraded_in_the_cache(old_bank, tmp_path, monkeypatch):
    monkeypatch.setattr(upgrade.os, "access", lambda path, mode: path != old_bank or mode != os.W_OK)
    saan("score", ROOT / "examples/posts.jsonl", "-o", tmp_path / "out.parquet", "--bank", old_bank)
    assert read(tmp_path / "out.parquet")[1]["claim_match_label"] == "fake"
    assert [path.name for path in old_bank.iterdir()] == ["bank.sqlite"]


@pytest.mark.parametrize("full_at", ["bank.sqlite", "index"])
def test_a_full_disk_names_the_path_and_calls_nothing_damaged(add, score, model, tmp_path, full_at):
    bank = tmp_path / "bank"
    add(known(1))
    more = write(tmp_path / "more.parquet", known(*range(2, 12)))
    shutil.rmtree(bank / "index")
    limit = resource.getrlimit(resource.RLIMIT_FSIZE)
    size, rows = (
        ((bank / "bank.sqlite").stat().st_size, more)
        if full_at == "bank.sqlite"
        else (1000, tmp_path / "k.parquet")
    )
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limit[1]))
    try:
        printed = saan("bank", "add", bank, rows, "--model", model, "--no-cache", code=1)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limit)
    assert str(bank / full_at) in printed and "intact" in printed and "damaged" not in printed
    assert column(score(copies(1), "--bank", bank), "match_id") == ["1"]
