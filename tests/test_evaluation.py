"""Figures, and the named datasets."""

import shutil
from functools import partial
from http.server import SimpleHTTPRequestHandler

import numpy as np
import pytest
from scipy.special import logit

from making import column, labelled_rows, png, saan, write
from saan import metrics
from saan.datasets import catalogue, twitter
from saan.datasets.loading import load_dataset
from saan.errors import SaanError

# One picture has three of the five posts.
SCORED = metrics.Scored(
    np.array([1, 1, 1, 0, 0], bool), np.array([0.95, 0.85, 0.35, 0.65, 0.15]), np.array([0, 0, 0, 1, 2])
)


def test_figures_match_a_worked_example():
    figures = metrics.all_figures(SCORED)
    expected = {
        "accuracy": 3 / 5,
        "precision": 2 / 3,
        "recall": 2 / 3,
        "auc": 5 / 6,
        "per_picture_accuracy": 5 / 9,
    }
    assert {name: figures[name] for name in expected} == pytest.approx(expected)
    assert figures["confusion"] == {"fake": {"fake": 2, "real": 1}, "real": {"fake": 1, "real": 1}}
    assert figures["calibration_error"] == pytest.approx((0.05 + 0.15 + 0.65 + 0.65 + 0.15) / 5)
    point = metrics.operating_points(SCORED, 0.01)[0]
    assert (point["recall"], point["precision"]) == pytest.approx((2 / 3, 2 / (2 + 3 * 0.99)))
    assert metrics.threshold_for_precision(SCORED, 0.75, 0.6)["threshold"] == 0.35
    assert metrics.threshold_for_precision(SCORED, 0.75, 0.1)["threshold"] == 0.85


def test_intervals_resample_pictures_and_not_posts():
    is_fake, picture = np.arange(400) < 200, np.arange(400) // 100
    scored = metrics.Scored(is_fake, np.where(picture == 3, 0.1, 0.9), picture)
    low, high = metrics.intervals(picture, lambda weights: metrics.headline(scored, weights))["accuracy"]
    assert (low, high) == (0.25, 1)


@pytest.mark.slow
def test_evaluate_reports_everything_asked_for(evaluate, model, train, tmp_path):
    rows = [
        row | {"event": f"[red]\x1b{n % 3}"} for n, row in enumerate(labelled_rows(30, 7) + labelled_rows(4))
    ]
    posts = write(
        tmp_path / "posts.parquet", [*rows, rows[0] | {"image": b"junk"}, rows[0] | {"label": None}]
    )
    worse = train(labelled_rows(40, signal=()))
    options = (
        "--baselines",
        "--train",
        write(tmp_path / "train.parquet", labelled_rows(80)),
        "--compare",
        worse,
    )
    figures = evaluate(model, posts, *options, "--plots", tmp_path / "plots", "--target-precision", 0.9)
    assert (figures["posts"], figures["accuracy"], sum(figures["skipped"].values())) == (34, 1, 2)
    assert (figures["overlap"]["posts"], len(figures["events"])) == (4, 3)
    assert figures["baselines"]["majority"]["accuracy"] == 0.5
    assert figures["baselines"]["text only"]["accuracy"] == 1
    assert figures["compared"]["gain"]["accuracy"] < 0
    assert figures["at_target_precision"]["recall"] == 1
    assert len(list((tmp_path / "plots").glob("*.png"))) == 3
    printed = saan("evaluate", posts, "--model", model)
    assert "[red]\\x1b0" in printed
    assert "\x1b" not in printed


def test_one_class_has_no_auc(evaluate, model):
    assert evaluate(model, labelled_rows(10)[::2])["auc"] is None


def test_prevalence_shifts_the_odds(score):
    rows = labelled_rows(6, 2)
    half, rare = (logit(column(score(rows, "--prevalence", share), "p_fake")) for share in (0.5, 0.01))
    assert rare - half == pytest.approx([logit(0.01)] * 6, abs=1e-4)


@pytest.mark.parametrize(
    ("name", "counts"),
    [
        ("twitter", [(11_833, 6_839, 331), (1_932, 717, 48)]),
        ("twitter-2016", [(13_765, 7_556, 379), (1_110, 636, 103)]),
    ],
)
def test_twitter_has_the_known_counts(data, name, counts):
    dataset = load_dataset(name, data / "twitter")
    splits = dataset.train.posts(), dataset.test.posts()
    assert [
        (len(s), sum(p.label == "fake" for p in s), len({p.pictures for p in s})) for s in splits
    ] == counts


def test_twitter_downloads_once_and_is_verified(data, serve, tmp_path, monkeypatch):
    repository = tmp_path / "upstream/corpus-commit"
    shutil.copytree(
        data / "twitter", repository, copy_function=shutil.copyfile, ignore=shutil.ignore_patterns("images")
    )
    site, [whole, table, pictures] = tmp_path / "site", catalogue._FILES_2016
    shutil.make_archive(site / whole.removesuffix(".zip"), "zip", repository.parent)
    shutil.make_archive(
        site / pictures.removesuffix(".zip"), "zip", data / "twitter/mediaeval2016/testset", "images"
    )
    original = (data / "twitter" / twitter.TEST_2016_TABLE).read_bytes()
    monkeypatch.setenv("SAAN_TWITTER_URL", serve(partial(SimpleHTTPRequestHandler, directory=site)))
    monkeypatch.setenv("SAAN_CACHE_DIR", str(tmp_path / "cache"))
    with pytest.raises(SaanError, match="404"):
        load_dataset("twitter-2016")
    (site / table).write_bytes(original.replace(b"\tfake", b"\treal"))
    with pytest.raises(SaanError, match="not the expected"):
        load_dataset("twitter-2016")
    (site / table).write_bytes(original)
    assert [load_dataset(name).test.count for name in ("twitter", "twitter-2016")] == [1_932, 1_110]
    shutil.rmtree(site)
    assert load_dataset("twitter").is_whole


def test_weibo_trains_and_evaluates_on_the_sample(data, tmp_path):
    assert "EANN-KDD18" in saan("evaluate", "--dataset", "weibo", code=1)
    sample = ("--dataset", "weibo", "--data-dir", data / "weibo-sample")
    saan("train", *sample, "-o", tmp_path / "model", "--max-epochs", 1, "--folds", 2)
    assert "bert-base" not in (tmp_path / "model/config.json").read_text()
    printed = saan("evaluate", *sample, "--model", tmp_path / "model")
    assert "5 posts" in printed
    assert "only part of the dataset" in printed
    assert "EANN" not in printed


def test_with_a_bank_it_measures_the_queue_that_score_builds(evaluate, score, model, tmp_path):
    rows = [row | {"text": None} for row in labelled_rows(20, 5)]
    rows += [{"id": str(n), "text": None, "image": png(n, red=5), "label": "fake"} for n in range(2)]
    saan("bank", "add", tmp_path / "bank", write(tmp_path / "known.parquet", rows[-2:]), "--model", model)
    options = ("--bank", tmp_path / "bank", "--review-budget", 6, "--no-stories", "--match-threshold", 0.99)
    queue = evaluate(model, rows, *options)["queue"]
    queued = [row for row in score(rows, *options) if row["needs_review"]]
    assert queue["both"]["fakes_queued"] == column(queued, "label").count("fake") / 12 == 0.5
    assert {"0", "1"} <= set(column(queued, "id"))
    assert queue["matches_alone"] == {"stories": 2, "fakes_queued": 2 / 12, "real_queued": 0, "precision": 1}
    assert queue["model_alone"]["stories"] == 6
