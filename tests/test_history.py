"""Stories from night to night: the history, and what it changes in the queue."""

import json
from pathlib import Path

import pytest

from making import column, png, read, record_of, saan, write
from saan.stories.history import History
from test_stories import UNRELATED, WATER

SHARK = ["A shark swims along the flooded motorway", "Look at the shark on the flooded motorway tonight"]
QUIET = ("--threshold", 0.999999, "--audit-share", 0, "--skip-reason", "text_far_from_picture")


@pytest.fixture
def night(model, tmp_path):
    def run(name, rows, *options):
        write(tmp_path / f"in/{name}.parquet", rows)
        saan("score", tmp_path / "in", "-o", tmp_path / "out", "--model", model, *QUIET, *options)
        return read(tmp_path / f"out/{name}.scored.parquet")

    return run


def remembered(folder):
    return sum(table.num_rows for table in History(folder).posts(["story"]))


def test_a_story_keeps_its_id_by_its_claim_or_its_picture(night, tmp_path):
    first = night("1", [{"text": WATER[0], "image": None}, {"text": SHARK[0], "image": png(1)}])
    copy = png(1, size=(96, 80))
    second = night("2", [{"text": None, "image": copy}, {"text": WATER[1]}, {"text": UNRELATED[0]}])
    assert column(second, "story")[:2] == column(first, "story")[::-1]
    assert second[2]["story"] not in column(first, "story")
    assert column(night("2", read(tmp_path / "in/2.parquet"), "--rescore"), "story") == column(
        second, "story"
    )
    assert remembered(tmp_path / "out/_history") == 5
    assert len(read(tmp_path / "out")) == 5
    assert not any(b"poisoned" in path.read_bytes() for path in tmp_path.glob("out/_history/*/*"))


def test_a_history_forgets_a_deleted_part_and_an_old_run(night, tmp_path):
    [first] = night("1", [{"text": WATER[0]}])
    for name in ("in/1.parquet", "out/1.scored.parquet"):
        (tmp_path / name).unlink()
    [second] = night("2", [{"text": WATER[1]}])
    [third] = night("3", [{"text": WATER[2]}], "--history-days", 1e-9)
    assert len({first["story"], second["story"], third["story"]}) == 3
    assert len(list(tmp_path.glob("out/_history/*/about.json"))) == 1


def test_any_run_can_have_a_history_though_its_file_is_written_over(score, tmp_path):
    history = ("--history", tmp_path / "history")
    stories = [score([{"text": text}], *history)[0]["story"] for text in WATER[:2]]
    score(tmp_path / "posts.parquet", *history)
    score(tmp_path / "posts.parquet", *history, "--limit", 1)
    assert stories[0] == stories[1]
    assert remembered(tmp_path / "history") == 2
    next(tmp_path.glob("history/*/posts.parquet")).write_bytes(b"junk")
    assert "Delete it" in score([{"text": WATER[2]}], *history, code=1)


def test_an_unchecked_claim_that_grows_is_queued_whatever_its_score(night):
    ends = ["tonight", "say neighbours", "pass it on", "warn your family"]
    nights = [ends[:1], ends[1:2], ends[2:]]
    reasons = [
        column(
            night(str(n), [{"text": f"{WATER[0]}, {end}"} for end in some] + [{"text": UNRELATED[n]}]),
            "review_reason",
        )
        for n, some in enumerate(nights)
    ]
    assert reasons == [[None, None], [None, None], ["spreading", "spreading", None]]


@pytest.mark.parametrize("nights", [1, 2])
def test_an_old_picture_under_another_claim_is_queued_with_its_earlier_use(night, tmp_path, nights):
    old = [{"id": "old", "text": SHARK[0], "image": png(1), "time": "2025-01-01T10:00:00Z"}]
    old += [{"text": UNRELATED[n], "image": png(2), "time": "2025-01-01T10:00:00Z"} for n in range(4)]
    now = {"id": "new", "time": "2026-01-01T10:00:00Z"}
    new = [
        now | {"text": text, "image": png(n)} for n, text in ((1, WATER[0]), (1, SHARK[1]), (2, UNRELATED[5]))
    ]
    if nights == 2:
        night("1", old)
        new = new[::2]
    rows = night(str(nights), old + new if nights == 1 else new)[-len(new) :]
    assert column(rows, "review_reason") == ["old_picture"] + [None] * (len(new) - 1)
    use = rows[0]["earlier_use"]
    assert (use["id"], use["time"].year, read(Path(use["part"]))[use["row"]]["text"]) == (
        "old",
        2025,
        SHARK[0],
    )


@pytest.mark.parametrize("label", ["fake", "real"])
def test_a_decided_story_takes_a_place_only_for_a_new_claim_or_picture(night, model, tmp_path, label):
    [row] = night("1", [{"id": "first", "text": WATER[0], "image": png(1)}])
    where = {"source_file": str(tmp_path / "in/1.parquet"), "source_row": 0, "image_column": "image"}
    decision = (
        {name: row[name] for name in ("id", "text", "story", "picture_hash")} | where | {"label": label}
    )
    saan("bank", "add", tmp_path / "bank", write(tmp_path / "d.jsonl", [decision]), "--model", model)
    posts = [(WATER[1], png(1)), (WATER[2], None), (WATER[0], png(2)), (UNRELATED[1], png(1))]
    rows = night(
        "2",
        [{"text": text, "image": image} for text, image in posts],
        "--bank",
        tmp_path / "bank",
        "--threshold",
        1e-9,
    )
    assert column(rows, "needs_review") == [False, False, True, True]
    assert column(rows[:2], "story") == [row["story"]] * 2
    if label == "fake":
        assert column(rows[:2], "claim_match_id") == ["first"] * 2


@pytest.mark.parametrize("moves", range(0, 14, 2))
def test_an_interrupted_night_spends_one_budget_and_has_one_record(model, tmp_path, monkeypatch, moves):
    for number in range(2):
        write(tmp_path / f"in/{number}.jsonl", [{"text": text} for text in UNRELATED[number::2]])
    command = (
        "score",
        tmp_path / "in",
        "-o",
        tmp_path / "out",
        "--model",
        model,
        "--review-budget",
        2,
        "--threshold",
        1e-9,
    )
    replace, left = Path.replace, iter(range(moves + 5))

    def replace_or_stop(path, target):
        if next(left, None) is None:
            raise KeyboardInterrupt
        return replace(path, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", replace_or_stop)
        saan(*command, code=1)
    saan(*command)
    assert sum(column(read(tmp_path / "out"), "needs_review")) == 2
    [record] = (json.loads(path.read_text()) for path in (tmp_path / "out/_runs").iterdir())
    assert (record["rows"], record["stories_queued"], record["stories_left_out"]) == (6, 2, 4)
    assert remembered(tmp_path / "out/_history") == 6
    assert record == record_of(tmp_path / "out")


def test_an_old_picture_keeps_a_place_beside_stories_with_more_posts(night):
    night("1", [{"text": SHARK[0], "image": png(1), "time": "2025-01-01T10:00:00Z"}])
    posts = [{"text": WATER[0], "image": png(1)}]
    posts += [{"text": text, "image": png(9 + n, red=250)} for n, text in enumerate(UNRELATED[:3])] * 20
    rows = night("2", posts, "--review-budget", 2, "--threshold", 0.5)
    assert rows[0]["review_priority"] < min(column(rows[1:], "review_priority"))
    assert "old_picture" in rows[0]["review_reason"]
