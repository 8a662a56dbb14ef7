"""The Ray engine, on a real cluster of a head and two workers on loopback."""

import os
import secrets
import signal
import socket
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing, suppress
from importlib.util import find_spec
from pathlib import Path

import pytest

from making import column, labelled_rows, read, record_of, saan, write
from saan.scanning import runners

pytestmark = pytest.mark.slow

needs_ray = pytest.mark.skipif(find_spec("ray") is None, reason="the ray extra is not installed")
PROGRAMS = Path(sys.executable).parent


@pytest.fixture
def launch():
    """Starts programs in process groups of their own, and ends those groups afterwards."""
    started = []

    def start(*command):
        arguments = [PROGRAMS / command[0], *map(str, command[1:])]
        started.append(subprocess.Popen(arguments, start_new_session=True))
        return started[-1]

    yield start
    for process in reversed(started):
        kill(process)


def kill(process):
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def wait_until(condition):
    deadline = time.monotonic() + 100
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.fixture
def cluster(launch, monkeypatch):
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    monkeypatch.setenv("RAY_AUTH_TOKEN", secrets.token_hex())
    # Ray would swap 127.0.0.1 for the machine's own address.
    with socket.socket() as free:
        free.bind(("127.0.0.2", 0))
        port = free.getsockname()[1]
    address = f"127.0.0.2:{port}"
    node = ("ray", "start", "--block", "--node-ip-address=127.0.0.2", "--object-store-memory=200000000")
    # Not under tmp_path, which is too long for Ray's socket names.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        launch(
            *node,
            "--head",
            f"--port={port}",
            "--num-cpus=0",
            "--include-dashboard=false",
            f"--temp-dir={folder}",
        )
        wait_until(Path(folder, "ray_current_cluster").exists)
        workers = []
        for nodes in (2, 3):  # One at a time, or they take the same socket names.
            workers.append(launch(*node, f"--address={address}", "--num-cpus=1"))
            wait_until(lambda n=nodes: len(list(Path(folder).glob("session_latest/sockets/raylet*"))) == n)
        yield address, workers


def rows_done(folder):
    with (
        suppress(sqlite3.Error, StopIteration),
        closing(sqlite3.connect(next(folder.glob("*work/journal.sqlite")))) as db,
    ):
        return db.execute("SELECT count() FROM results").fetchone()[0]
    return 0


@needs_ray
def test_a_cluster_equals_the_local_engine_though_a_worker_and_the_driver_die(
    cluster, launch, model, tmp_path
):
    address, workers = cluster
    rows = labelled_rows(6000, 2)
    # Few different texts and pictures, since matching each new one against the bank is slow.
    for number, row in enumerate(rows):
        row |= {"text": rows[number % 200]["text"], "image": rows[number % 10]["image"]}
    for row in rows[::50]:
        row["image"] = b"junk"
    for part in range(2):
        write(tmp_path / f"in/{part}.parquet", rows[part * 3000 :][:3000])
    saan("bank", "add", tmp_path / "bank", write(tmp_path / "known.parquet", rows[1:3]), "--model", model)
    command = (
        "score",
        tmp_path / "in",
        "--model",
        model,
        "--bank",
        tmp_path / "bank",
        "--match-threshold",
        0.9999,
        "--no-cache",
    )
    saan(*command, "-o", tmp_path / "local.parquet")

    on_ray = ("saan", *command, "-o", tmp_path / "ray.parquet", "--engine", "ray", "--ray-address", address)
    driver = launch(*on_ray)
    wait_until(lambda: rows_done(tmp_path) >= 600 or driver.poll() is not None)
    kill(workers[0])
    wait_until(lambda: rows_done(tmp_path) >= 4000 or driver.poll() is not None)
    assert driver.poll() is None
    kill(driver)
    assert not (tmp_path / "ray.parquet").exists()
    assert launch(*on_ray).wait(240) == 0

    ours, expected = read(tmp_path / "ray.parquet"), read(tmp_path / "local.parquet")
    for name in ("id", "status", "error", "predicted_label", "match_id", "repost_group"):
        assert column(ours, name) == column(expected, name)
    assert [r["p_fake"] or 0 for r in ours] == pytest.approx([r["p_fake"] or 0 for r in expected], abs=0.02)
    record, local = record_of(tmp_path / "ray.parquet"), record_of(tmp_path / "local.parquet")
    assert record["rows_resumed"] >= 4000
    assert record.keys() == local.keys()
    assert all(record[name] == local[name] for name in ("status", "errors", "flagged", "precision"))


@needs_ray
def test_without_an_address_ray_starts_here_and_says_nothing(launch, model, tmp_path, capfd):
    posts = write(tmp_path / "posts.parquet", labelled_rows(10))
    assert (
        launch(
            "saan", "score", posts, "-o", tmp_path / "out", "--model", model, "--engine", "ray", "-q"
        ).wait(240)
        == 0
    )
    assert column(read(tmp_path / "out"), "predicted_label") == ["fake", "real"] * 5
    assert tuple(capfd.readouterr()) == ("", "")


def test_without_the_extra_the_message_says_what_to_install(score, monkeypatch):
    monkeypatch.setattr(runners, "find_spec", lambda _: None)
    assert "saan[ray]" in score([{"text": "a"}], "--engine", "ray", code=1)
