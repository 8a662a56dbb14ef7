"""The starter and today's recipe on the benchmark data, with room for another processor's rounding."""

import json

import pytest
from more_itertools import map_reduce

import workloads
from making import column, read, saan, write
from saan.datasets.loading import load_dataset

pytestmark = pytest.mark.slow


def on_twitter(data, tmp_path, *options):
    saan(
        "evaluate",
        "--dataset",
        "twitter",
        "--data-dir",
        data / "twitter",
        "--json",
        tmp_path / "f.json",
        *options,
    )
    return json.loads((tmp_path / "f.json").read_text())


def test_the_starter_on_twitter_from_every_source(data, tmp_path):
    figures = on_twitter(data, tmp_path)
    assert (figures["posts"], figures["overlap"]["same_picture"]) == (1932, 0)
    assert figures["accuracy"] >= 0.92
    assert figures["auc"] >= 0.955
    assert figures["published"]["models"]["SAAN"]["accuracy"] == 0.925

    posts = workloads.test_posts(data, "twitter")
    saan("score", write(tmp_path / "a.parquet", workloads.embedded(posts)))
    saan("score", write(tmp_path / "b.jsonl", posts))
    first, second = (read(tmp_path / f"{name}.scored.parquet") for name in "ab")
    assert column(first, "p_fake") == column(second, "p_fake")
    assert column(first, "predicted_label").count("fake") == sum(
        r["fake"] for r in figures["confusion"].values()
    )


def test_the_starter_passes_a_harmless_feed_and_queues_its_fakes(data, tmp_path):
    harmless = [
        {"text": row["text"], "image": row["image"]} for row in read(data / "ordinary/tweets-test.parquet")
    ]
    fakes = {post["image"]: post for post in workloads.test_posts(data, "twitter") if post["label"] == "fake"}
    fakes = workloads.embedded(list(fakes.values())[::3])
    saan(
        "score",
        write(tmp_path / "night.parquet", harmless + fakes),
        "--review-budget",
        15,
        "--prevalence",
        0.03,
    )
    rows = read(tmp_path / "night.scored.parquet")
    assert column(rows[:300], "predicted_label").count("fake") <= 15
    assert sum(column(rows[300:], "needs_review")) >= 0.45 * len(fakes)


def test_the_starter_passes_true_news(data, tmp_path):
    saan("score", data / "ordinary/news-test.parquet", "-o", tmp_path / "news.parquet", "--no-stories")
    for rows in map_reduce(read(tmp_path / "news.parquet"), lambda row: row["status"]).values():
        assert column(rows, "predicted_label").count("fake") <= 0.05 * len(rows)


def test_todays_recipe_trains_a_good_model(data, tmp_path):
    """On a tenth of the training posts, and with the network cut short."""
    by_picture = map_reduce(
        load_dataset("twitter", data / "twitter").train.posts(), lambda post: post.pictures
    )
    posts = [post for reposts in by_picture.values() for post in reposts[:: len(reposts) // 3 + 1]]
    rows = [{"text": p.text, "image": p.pictures[0], "label": p.label, "event": p.event} for p in posts]
    saan("train", write(tmp_path / "train.jsonl", rows), "--max-epochs", 1, "-o", tmp_path / "model")
    figures = on_twitter(data, tmp_path, "--model", tmp_path / "model")
    assert figures["auc"] >= 0.95
    assert figures["per_picture_accuracy"] >= 0.8


def test_batch_size_and_order_hardly_move_a_score(data, tmp_path):
    posts = workloads.distinct_posts(data, 24)
    saan("score", write(tmp_path / "a.parquet", posts), "--no-cache")
    saan("score", write(tmp_path / "b.parquet", posts[::-1]), "--no-cache", "--batch-size", 1)
    first, second = (column(read(tmp_path / f"{name}.scored.parquet"), "p_fake") for name in "ab")
    assert first == pytest.approx(second[::-1], abs=0.02)
