"""Crashes, reruns, locks and growing folders."""

import json
import multiprocessing
import os
import random
import resource
import shutil
import signal
import subprocess
import sys
import time

import pytest

from making import ROOT, aged, column, labelled_rows, png, read, record_of, saan, write
from saan.inference.model import load_model
from saan.outputs import holding
from saan.queueing.journal import Journal
from saan.scanning import arrivals
from saan_cli.main import main

pytestmark = pytest.mark.slow

# Children fork from a server that has imported everything, and so start at once.
processes = multiprocessing.get_context("forkserver")
processes.set_forkserver_preload(
    [
        *("saan.scanning.run", "saan.scanning.runners", "saan.training.run", "saan_cli.main"),
        *("making", "pytest", "pandas", "torch.fx.experimental.symbolic_shapes"),
    ]
)


def run_command(arguments, file_limit):
    signal.signal(signal.SIGINT, signal.default_int_handler)
    if file_limit:
        resource.setrlimit(resource.RLIMIT_FSIZE, (file_limit, file_limit))
    main([*map(str, arguments), "--quiet", "--no-cache"])


def start(*arguments, file_limit=None):
    process = processes.Process(target=run_command, args=(arguments, file_limit))
    process.start()
    return process


def finish(*arguments, **limits):
    (process := start(*arguments, **limits)).join(120)
    return process.exitcode


def test_fifty_kills_lose_and_double_nothing(model, tmp_path):
    rows = labelled_rows(240, seed=5)
    for row in rows[::40]:
        row["image"] = b"damaged"
    output = tmp_path / "out.parquet"
    command = (
        "score",
        write(tmp_path / "posts.parquet", rows),
        "-o",
        output,
        "--model",
        model,
        "--batch-size",
        2,
    )
    assert finish(*command, "--limit", 1, "--max-failed", 1) == 0
    began = time.monotonic()
    assert finish(*command) == 0
    whole_run, expected = time.monotonic() - began, read(output)
    assert column(expected, "id") == column(rows, "id")

    draw, kills, resumed = random.Random(0), 0, 0
    while kills < 50:
        process = start(*command)
        process.join(draw.uniform(0, whole_run * 0.7))
        if process.exitcode is None:
            os.kill(process.pid, draw.choice([signal.SIGKILL] * 4 + [signal.SIGTERM, signal.SIGINT]))
            process.join(60)
            kills += process.exitcode != 0
        resumed += process.exitcode == 0 and record_of(output)["rows_resumed"]
        assert_same(read(output), expected)
    assert finish(*command) == 0
    assert_same(read(output), expected)
    assert resumed
    assert not list(tmp_path.glob("*work")) + list(tmp_path.glob("*partial"))


def assert_same(rows, expected):
    for name in ("id", "status", "error", "repost_group"):
        assert column(rows, name) == column(expected, name)
    assert [r["p_fake"] or 0 for r in rows] == pytest.approx([r["p_fake"] or 0 for r in expected], abs=1e-4)


@pytest.mark.parametrize("room", [10_000, 400_000])
def test_a_full_disk_leaves_the_earlier_output(model, tmp_path, capfd, room):
    rows = [{"text": "a", "image": None, "filler": random.Random(n).randbytes(10_000)} for n in range(100)]
    (output := tmp_path / "out.parquet").write_bytes(b"earlier")
    command = ("score", write(tmp_path / "posts.parquet", rows), "-o", output, "--model", model)
    assert finish(*command, file_limit=room) == 1
    assert output.read_bytes() == b"earlier"
    assert "Traceback" not in capfd.readouterr().err
    assert finish(*command) == 0
    assert len(read(output)) == 100


def test_a_killed_training_leaves_a_whole_model_and_resumes_to_the_same_one(model, tmp_path):
    output = shutil.copytree(model, tmp_path / "model")
    config = load_model(model).settings.config.model_dump(include={"encoders", "network", "training"})
    (settings := tmp_path / "settings.json").write_text(json.dumps(config))
    command = ("train", write(tmp_path / "posts.parquet", labelled_rows(60, 3)), "--config", settings, "-o")
    assert finish(*command, tmp_path / "unbroken") == 0
    for checkpoint in ("1.pt", "2.pt", "0.pt"):
        process = start(*command, output)
        while process.is_alive() and not list(tmp_path.glob(f".model.saan-work/*/{checkpoint}")):
            time.sleep(0.002)
        process.kill()
        process.join()
        assert load_model(output).id in (load_model(model).id, load_model(tmp_path / "unbroken").id)
    assert finish(*command, output) == 0
    assert load_model(output).id == load_model(tmp_path / "unbroken").id
    assert len(list(output.iterdir())) == 3


def test_a_killed_bank_add_leaves_whole_entries(model, tmp_path):
    bank, posts = tmp_path / "bank", write(tmp_path / "posts.parquet", labelled_rows(140))
    process = start("bank", "add", bank, posts, "--model", model)
    while process.is_alive() and not (list(bank.glob("*.sqlite")) and saan("bank", "list", bank)):
        time.sleep(0.01)
    process.kill()
    process.join()
    kept = [json.loads(line)["id"] for line in saan("bank", "list", bank).splitlines()]
    last = write(tmp_path / "last.parquet", [row for row in read(posts) if row["id"] in kept[-3:]])
    saan("score", last, "--model", model, "--bank", bank)
    assert column(read(tmp_path / "last.scored.parquet"), "match_id") == kept[-3:] != []
    saan("bank", "add", bank, posts, "--model", model)
    assert len(saan("bank", "list", bank).splitlines()) == 140


@pytest.fixture
def interrupted(score, tmp_path, monkeypatch):
    """An input of 200 rows, the first with a missing picture, whose run broke off after some were scored."""
    posts = write(
        tmp_path / "p.jsonl", [{"text": f"post {n}", "image": None if n else "late.png"} for n in range(200)]
    )
    add = Journal.add

    def add_and_stop(journal, results):
        add(journal, results)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(Journal, "add", add_and_stop)
        score(posts, "--batch-size", 1, code=1)
    assert not (tmp_path / "out.parquet").exists()
    return posts


def test_a_rerun_goes_on_and_retries_retryable_failures(score, tmp_path, interrupted):
    (tmp_path / "late.png").write_bytes(png())
    assert column(score(interrupted), "status") == ["ok"] + ["text_only"] * 199
    assert record_of(tmp_path / "out.parquet")["rows_resumed"] > 0


@pytest.mark.parametrize("change", ["input", "options", "journal"])
def test_a_rerun_starts_afresh_after_a_change(score, tmp_path, interrupted, change):
    if change == "input":
        aged(interrupted, 5)
    if change == "journal":
        next(tmp_path.glob("*work/journal.sqlite")).write_bytes(b"junk" * 1000)
    assert len(score(interrupted, *(["--prevalence", 0.1] if change == "options" else []))) == 200
    assert record_of(tmp_path / "out.parquet")["rows_resumed"] == 0


def test_an_input_is_never_overwritten(model, tmp_path):
    posts = write(tmp_path / "in/posts.parquet", [{"text": "a"}])
    (link := tmp_path / "link.parquet").symlink_to(posts)
    for source, options in [
        (posts, ["-o", posts]),
        (posts, ["-o", link]),
        (posts.parent, ["-o", posts]),
        (posts, ["--record", posts]),
    ]:
        assert "input" in saan("score", source, *options, "--model", model, code=1)
    assert read(posts) == [{"text": "a"}]


def test_a_held_output_gives_status_4(score, tmp_path):
    with holding(tmp_path / "out.parquet"):
        assert "Another run" in score([{"text": "a"}], code=4)
    assert len(score([{"text": "a"}])) == 1


def test_exit_statuses_and_the_environment(model, tmp_path):
    posts = write(tmp_path / "p.jsonl", [{"text": "a"}] * 8 + [{"text": None}] * 2)
    env = {"SAAN_MODEL": str(model), "SAAN_QUIET": "1"}
    assert "2 of 10 rows failed" in saan("score", posts, env=env, code=3)
    assert len(read(tmp_path / "p.scored.parquet")) == 10
    assert saan("score", posts, env=env | {"SAAN_MAX_FAILED": "0.2"}) == ""
    assert "does not exist" in saan("score", tmp_path / "none.jsonl", env=env, code=1)
    assert "not present" in saan("score", posts, "--device", "cuda:63", env=env, code=1)
    saan("score", posts, "--prevalence", "nan", env=env, code=2)


def test_the_record_describes_the_output(score, model, tmp_path):
    rows = score([*labelled_rows(40, 1), {"image": b"junk"}])
    record = record_of(tmp_path / "out.parquet")
    assert record["status"] == {"ok": 40, "text_only": 0, "image_only": 0, "failed": 1}
    assert list(record["errors"].values()) == [1]
    assert (
        record["share_flagged"]
        == column(rows, "predicted_label").count("fake") / sum(record["histogram"])
        == 0.5
    )
    assert record["model_id"] == load_model(model).id
    assert {"total", "decode", "encode_pictures", "fuse", "write"} <= record["seconds"].keys()
    score(labelled_rows(40, 1)[::2])
    assert record_of(tmp_path / "out.parquet")["drift"] > record["drift"] + 1


def test_a_growing_folder_is_scored_once(model, tmp_path, monkeypatch):
    monkeypatch.setattr(arrivals, "SETTLE_SECONDS", 0.1)
    folder, output = tmp_path / "in", tmp_path / "in/scored"

    def night(code=0):
        saan("score", folder, "-o", output, "--model", model, "--max-failed", 1, code=code)
        return record_of(output)

    write(folder / "a.jsonl", [{"text": "a"}])
    write(folder / "a.parquet", [{"text": "same stem"}])
    assert night()["rows"] == 2
    assert (night()["rows"], night()["files_unchanged"]) == (0, 2)

    write(folder / "a.jsonl", [{"text": "a"}, {"text": "b"}])
    (folder / "open.jsonl").write_text('{"text": "c"}\n{"te')
    (folder / "open.parquet").write_bytes(b"PAR1 no footer yet")
    record = night()
    assert (record["rows"], len(record["files_unfinished"])) == (2, 2)

    write(folder / "open.jsonl", [{"text": "c"}, {"text": "d"}])
    aged(folder / "open.parquet")
    assert len(night(code=3)["files_broken"]) == 1
    assert sorted(column(read(output), "text")) == ["a", "b", "c", "d", "same stem"]


def test_inputs_of_one_name_keep_their_own_parts_and_get_three_tries(model, tmp_path):
    for day in ("monday", "tuesday"):
        posts = write(tmp_path / day / "posts.jsonl", [{"text": day, "image": "gone.png"}])
        tries = []
        for _ in range(4):
            saan("score", posts, "-o", tmp_path / "out", "--model", model, "--max-failed", 1)
            tries.append(record_of(tmp_path / "out")["rows"])
        assert tries == [1, 1, 1, 0]
    assert sorted(column(read(tmp_path / "out"), "text")) == ["monday", "tuesday"]


def test_the_crontab_line_runs_silently_in_a_bare_environment(tmp_path):
    saan("fetch")
    shutil.copytree(ROOT / "examples/pictures", tmp_path / "incoming/pictures")
    shutil.copy2(ROOT / "examples/posts.jsonl", tmp_path / "incoming")
    line = (ROOT / "examples/crontab").read_text().splitlines()[-1].split(maxsplit=5)[5]
    assert f"ExecStart={line}" in (ROOT / "examples/saan.service").read_text()
    command = line.replace("/opt/saan/.venv", sys.prefix).replace("/srv/posts", str(tmp_path))
    # Nothing listens at the hub's address, so a run that needed the network would fail.
    bare = {"PATH": "/usr/bin:/bin", "HF_ENDPOINT": "http://127.0.0.1:9"}
    bare |= {
        name: os.environ[name]
        for name in ("HOME", "HF_HOME", "SAAN_CACHE_DIR", "PYTHONPATH")
        if name in os.environ
    }
    done = subprocess.run(["/bin/sh", "-c", command], env=bare, capture_output=True, stdin=subprocess.DEVNULL)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")
    assert len(read(tmp_path / "scored")) == len((ROOT / "examples/posts.jsonl").read_text().splitlines())
