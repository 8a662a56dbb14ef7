"""The first question, and learning from a team's own feed and decisions."""

import numpy as np
import pytest
from PIL.PngImagePlugin import PngInfo

from making import column, encoded, image, labelled_rows, png, saan, write
from saan.inference.model import load_model
from saan.training.calibration import choose_threshold
from saan.training.data.small_copies import small_copy
from saan.training.linear.claim_detector import ClaimFit
from saan.training.linear.embedded import Embedded
from saan.training.linear.memory import memorise, rehearse

UNSEEN = labelled_rows(60, seed=9)


def chatter(count, seed, word="12345 67890"):
    """They look like fakes to the second question, and their words are like no claim's."""
    return [row | {"text": f"{word} {row['text']} {word}"} for row in labelled_rows(2 * count, seed)[::2]]


def share_fake(rows):
    return column(rows, "predicted_label").count("fake") / len(rows)


@pytest.fixture(scope="module")
def feed_model(train, tmp_path_factory):
    feed = write(tmp_path_factory.mktemp("feed") / "feed.parquet", chatter(120, 1))
    return train(labelled_rows(120), "--ordinary", feed)


def test_the_first_question_passes_ordinary_posts_and_can_be_skipped(score, model, feed_model, evaluate):
    ordinary = chatter(40, 2)
    assert share_fake(score(ordinary)) > 0.5
    assert set(column(score(ordinary), "p_claim")) == {None}
    both, second = (score(ordinary, "--model", feed_model, *more) for more in ([], ["--claims-only"]))
    assert share_fake(both) <= 0.1 < 0.5 < share_fake(second)
    assert column(both, "p_fake") == pytest.approx(
        np.multiply(column(both, "p_claim"), column(second, "p_fake"))
    )
    for part in ("text", "image"):
        assert share_fake(score([{part: row[part]} for row in ordinary], "--model", feed_model)) <= 0.15
    figures = evaluate(feed_model, UNSEEN)
    assert min(figures["accuracy"], figures["claims_only"]["accuracy"]) >= 0.9


def test_a_small_kind_of_ordinary_post_is_not_drowned_by_a_large_one():
    draw = np.random.default_rng(0)
    logits, kinds = np.r_[draw.normal(-6, 1, 5000), draw.normal(0, 1, 200)], np.repeat([0, 1], [5000, 200])
    fit = ClaimFit({"bias": np.zeros(1, np.float32)}, np.zeros(0), logits)
    is_flagged = fit.limiting_false_alarms(np.ones(len(logits)), kinds, 0.5).ordinary > 0
    assert is_flagged[kinds == 1].mean() == pytest.approx(0.03, abs=0.006)


def test_small_copies_are_made_once(train, tmp_path, monkeypatch):
    feed = write(tmp_path / "feed.parquet", chatter(30, 7))
    first = train(labelled_rows(40), "--ordinary", feed)
    monkeypatch.delattr("saan.training.data.small_copies.decode_picture")
    assert load_model(train(labelled_rows(40), "--ordinary", feed)).id == load_model(first).id


def test_a_feed_without_labels_is_learnt_and_the_earlier_one_is_kept(score, feed_model, evaluate, tmp_path):
    feed = chatter(100, 3, "zzz qqq xxx") + labelled_rows(6, 4)[::2]
    posts = write(tmp_path / "feed.parquet", [{"text": row["text"], "image": row["image"]} for row in feed])
    saan("train", "--ordinary", posts, "--start-from", feed_model, "-o", mine := tmp_path / "mine")
    tested = chatter(40, 5, "zzz qqq xxx")
    assert (
        share_fake(score(tested, "--model", mine)) <= 0.1 < share_fake(score(tested, "--model", feed_model))
    )
    assert share_fake(score(chatter(40, 2), "--model", mine)) <= 0.1
    assert evaluate(mine, UNSEEN)["auc"] >= 0.95


def test_a_model_without_the_first_question_can_gain_it(score, model, tmp_path):
    feed = write(tmp_path / "feed.parquet", chatter(100, 1))
    saan("train", "--ordinary", feed, "--start-from", model, "-o", tmp_path / "mine")
    assert share_fake(score(chatter(40, 2), "--model", tmp_path / "mine")) <= 0.1


def test_what_cannot_be_learnt_from_a_feed_is_refused(model, train, tmp_path):
    few, output = write(tmp_path / "few.parquet", chatter(5, 1)), ("-o", tmp_path / "mine")
    assert "needs 20" in saan("train", "--ordinary", few, "--start-from", model, *output, code=1)
    assert "--start-from" in saan("train", "--ordinary", few, *output, code=2)
    assert "frozen CLIP" in train(labelled_rows(40), "--without", "clip", "--ordinary", few, code=1)


@pytest.mark.parametrize(("fakes", "reals"), [(2, 48), (0, 30), (1, 0)])
def test_any_nights_decisions_move_their_posts_and_keep_the_rest(
    score, feed_model, evaluate, tmp_path, fakes, reals
):
    rows = labelled_rows(2 * (fakes + reals), 6)[::2]
    rows = [row | {"text": f"zzz {row['text']}", "label": "real"} for row in rows[fakes:]] + rows[:fakes]
    saan(
        "train",
        write(tmp_path / "d.parquet", rows),
        "--start-from",
        feed_model,
        "-o",
        mine := tmp_path / "mine",
    )
    before, after = (score(rows, "--model", folder)[0]["p_fake"] for folder in (feed_model, mine))
    assert after < before if reals else after > before
    assert load_model(mine).calibration() == load_model(feed_model).calibration()
    assert evaluate(mine, UNSEEN)["auc"] >= 0.95


def test_rehearsed_posts_are_like_the_memorised_ones_and_are_none_of_them():
    random = np.random.default_rng(0)
    points = random.normal(size=(400, 64)) * np.linspace(2, 0.2, 64) + random.normal(size=64)
    points = (points / np.linalg.norm(points, axis=1, keepdims=True)).astype(np.float32)
    memory = memorise("claims", Embedded(points, 0 * points, np.ones(400)), 0)
    made_up, direction = rehearse("claims", memory, random), random.normal(size=64)
    for figure in (np.mean, np.std):
        assert figure(made_up.text @ direction) == pytest.approx(figure(points @ direction), abs=0.1)
    assert not made_up.picture.any()
    assert (made_up.text @ points.T).max() < 0.95
    assert memorise("claims", Embedded(points[:19], points[:19], np.ones(19)), 0) == {}


def test_the_threshold_falls_only_where_fakes_are_rare():
    random = np.random.default_rng(0)
    for shape, low, high in (((1, 1), 0.5, 0.5), ((0.1, 3), 0.1, 0.35)):
        p_fake = random.beta(*shape, 5000)
        assert low <= choose_threshold(random.random(5000) < p_fake, p_fake, np.ones(5000)) <= high


def test_evaluate_leads_with_the_fakes_found_and_ignores_a_feeds_prevalence(model, evaluate, tmp_path):
    rows = [*labelled_rows(80, 7)[1::2], {"id": "x", "text": "hoax", "image": png(red=250), "label": "fake"}]
    plain = evaluate(model, rows, "--review-budget", 2)
    assert (plain["recall_at_budget"], plain["precision_at_budget"]) == pytest.approx((1, 0.5))
    rare = evaluate(model, rows, "--review-budget", 2, "--prevalence", 0.001)
    assert [rare[k] for k in ("accuracy", "calibration_error")] == [
        plain[k] for k in ("accuracy", "calibration_error")
    ]
    printed = saan("evaluate", tmp_path / "test.parquet", "--model", model, "--compare", model)
    assert all(
        part.index("within the budget") < part.index("Accuracy") for part in printed.split("Two models")
    )


def test_training_without_a_terminal_prints_plain_lines(model, tmp_path):
    posts = write(tmp_path / "d.parquet", labelled_rows(4))
    command = ("train", posts, "--start-from", model, "-o", tmp_path / "mine")
    assert saan(*command).startswith("Pictures of d.parquet: 0 of 4 posts\n")
    assert saan(*command, "--quiet") == ""


def test_a_picture_that_needs_mending_has_its_plain_twins_small_copy():
    notes = PngInfo()
    notes.add_text("comment", "x" * 2**21, zip=True)
    assert small_copy(encoded(image(), pnginfo=notes)) == small_copy(png())
