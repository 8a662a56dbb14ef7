"""A scan into a folder is killed before each step that changes a file's name, and then run again."""

import json
import os
import shutil
import signal
import sys
from itertools import count

import pytest

from making import column, png, read, saan, write
from saan.stories.history import History
from saan_cli.main import main
from test_stories import UNRELATED, WATER
from test_unattended import processes

pytestmark = pytest.mark.slow


def run_until_step(arguments, folder, step):
    steps = count()

    def kill_before(event, details):
        is_step = event in ("os.rename", "shutil.rmtree") and str(details[0]).startswith(str(folder))
        if is_step and next(steps) == step:
            os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(kill_before)
    main(list(map(str, arguments)))


def state_of(output):
    rows = read(output)
    records = [json.loads(path.read_text()) for path in sorted(output.glob("_runs/*.json"))]
    remembered = [
        row for table in History(output / "_history").posts(["id", "story"]) for row in table.to_pylist()
    ]
    return {
        "rows": [(row["id"], row["status"], row["story"], row["needs_review"]) for row in rows],
        "records": [(record["rows"], record["stories_queued"]) for record in records if record["rows"]],
        "history": sorted((row["id"], row["story"]) for row in remembered),
        "files": sorted(path.name for path in output.iterdir()),
    }


def test_a_night_that_is_killed_at_any_step_ends_as_an_unbroken_one(model, tmp_path):
    def night(name, texts, image=None):
        rows = [{"id": f"{name} {number}", "text": text, "image": image} for number, text in enumerate(texts)]
        write(tmp_path / f"in/{name}.jsonl", rows)

    output = tmp_path / "out"
    command = ("score", tmp_path / "in", "-o", output, "--model", model, "--quiet", "--max-failed", 1)
    command += ("--review-budget", 2, "--threshold", 1e-9)
    night("finished", WATER[:1])
    night("retried", UNRELATED[:1], image="late.png")
    night("changed", UNRELATED[1:2])
    saan(*command)
    first_night, finished = (
        shutil.copytree(output, tmp_path / "first"),
        read(output / "finished.scored.parquet"),
    )
    (tmp_path / "in/late.png").write_bytes(png())
    night("changed", UNRELATED[1:3])
    night("new", [WATER[1], *UNRELATED[3:]])
    saan(*command)
    unbroken = state_of(output)
    assert "failed" not in column(read(output), "status")

    for step in count():
        shutil.rmtree(output)
        shutil.copytree(first_night, output)
        process = processes.Process(target=run_until_step, args=(command, output, step))
        process.start()
        process.join(120)
        if process.exitcode != -signal.SIGKILL:
            break
        ids = column(read(output), "id")
        assert len(ids) == len(set(ids)) >= 3, step
        assert read(output / "finished.scored.parquet") == finished, step
        saan(*command)
        assert state_of(output) == unbroken, step
    assert (process.exitcode, state_of(output)) == (0, unbroken)
    assert step > 10
