"""Training, the network's gradients, and the model folder."""

import json
import shutil

import numpy as np
import pytest
import torch

from making import column, labelled_rows, png, read, saan, write
from saan.config import ABLATIONS, preset_config
from saan.data.labelled import LabelledPosts
from saan.data.posts import Post
from saan.encoders.pipeline import PostEncoder, Runtime
from saan.hardware import choose_hardware
from saan.model import load_model
from saan.scoring.scorer import Scorer
from saan.training.examples import encode_examples
from saan.training.loop import Trainee, make_optimiser, train_epoch
from saan.training.run import train_model
from saan.training.splits import balance_within_events, make_plan

UNSEEN = labelled_rows(60, seed=9)


def as_posts(rows):
    posts = [Post(row["text"], row["image"], label=row["label"], event=row.get("event")) for row in rows]
    return LabelledPosts("posts", len(posts), lambda: posts)


def tiny(preset, encoders):
    config = preset_config(preset).changing(
        network={"width": 16, "heads": 2, "feedforward": 32},
        training={"max_epochs": 2, "folds": 2, "learning_rate": 1e-3},
    )
    return config.but(encoders=encoders.but(region_features=config.encoders.region_features, grid=2))


@pytest.mark.parametrize(
    "options", [["--preset", "paper", "--regions", "grid"], ["--without", "linear-path"]]
)
def test_the_network_of_both_presets_learns(train, evaluate, tmp_path, options):
    validation = write(tmp_path / "validation.parquet", labelled_rows(20, 1))
    faster = {"learning_rate": 3e-3, "max_epochs": 8, "batch_size": 8}
    model = train(
        labelled_rows(80), *options, "--validation", validation, training=faster, encoders={"grid": 1}
    )
    assert evaluate(model, UNSEEN)["accuracy"] >= 0.9


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_gradients_reach_all_the_intended_parts_and_no_others(tiny_encoders, preset):
    config, hardware = tiny(preset, tiny_encoders), choose_hardware("cpu", "fp32")
    encoder = PostEncoder(config.encoders, Runtime(hardware), clip_inputs=preset == "paper")
    posts = encode_examples(as_posts(labelled_rows(96)), encoder).posts
    trainee = Trainee(config, encoder.backbones.channels, hardware)
    optimiser = make_optimiser(trainee, config.training)
    train_epoch(trainee, optimiser, posts, np.ones(len(posts)), 0, config.training, lambda _: None)
    assert [name for name, p in trainee.named_parameters() if p.grad is None or not p.grad.any()] == []
    assert (trainee.clip is not None) == (preset == "paper")
    assert any("adapter" in name for name, _ in trainee.named_parameters()) == (preset == "default")
    frozen = (encoder.backbones.bert, encoder.backbones.resnet, encoder.backbones.clip)
    assert all(parameter.grad is None for part in frozen for parameter in part.parameters())


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_a_saved_model_scores_as_before_whatever_its_neighbours(tiny_encoders, tmp_path, preset):
    runtime = Runtime(choose_hardware("cpu", "fp32"))
    trained = train_model(
        tiny(preset, tiny_encoders), as_posts(labelled_rows(40)), None, tmp_path / "m", runtime
    )
    posts = [*as_posts(UNSEEN[:9]).posts(), Post("text alone"), Post(picture=png())]

    def scores(model, posts):
        return [score.p_fake for chunk in Scorer(model, runtime).score(posts) for _, score in chunk]

    assert scores(load_model(tmp_path / "m"), posts) == scores(trained, posts)
    assert scores(trained, posts[-3:]) == pytest.approx(scores(trained, posts)[-3:], abs=1e-5)


def test_the_same_seed_gives_the_same_model(train, model):
    assert load_model(train(labelled_rows(80), "--no-cache")).id == load_model(model).id
    assert load_model(train(labelled_rows(80), "--seed", 1)).id != load_model(model).id


@pytest.mark.parametrize(("signal", "silent"), [("text", "image"), ("picture", "text")])
def test_it_finds_the_signal_and_is_unsure_without_it(train, evaluate, tmp_path, signal, silent):
    model, rows = train(labelled_rows(160, signal=[signal])), labelled_rows(60, 9, [signal])
    assert evaluate(model, rows)["accuracy"] >= 0.95
    saan("score", write(tmp_path / "p.parquet", [{silent: row[silent]} for row in rows]), "--model", model)
    assert np.abs(np.array(column(read(tmp_path / "p.scored.parquet"), "p_fake")) - 0.5).mean() < 0.15


def test_one_shared_picture_or_none_does_not_stop_it_learning_the_text(train, evaluate):
    for picture in (png(), None):
        model = train([row | {"image": picture} for row in labelled_rows(80)])
        assert load_model(model).training["posts_used"] == 80
        assert evaluate(model, UNSEEN)["accuracy"] >= 0.9


@pytest.mark.parametrize("part", ABLATIONS)
def test_each_ablation_trains_and_changes_the_model(train, evaluate, model, part):
    ablated = train(labelled_rows(80), "--without", part)
    assert load_model(ablated).trained_weights().keys() <= load_model(model).trained_weights().keys()
    assert load_model(ablated).id != load_model(model).id
    assert evaluate(ablated, UNSEEN)["posts"] == 60


def test_folds_keep_events_whole_and_balancing_hides_them(tiny_encoders):
    rows = [row | {"event": f"e{n % 7}"} for n, row in enumerate(labelled_rows(70))]
    examples = encode_examples(as_posts(rows), PostEncoder(tiny_encoders, Runtime(choose_hardware())))
    plan, events = make_plan(examples, None, preset_config().training), np.array(column(rows, "event"))
    assert plan.held_out_rows.tolist() == list(range(70))
    assert all(not set(events[fitted]) & set(events[held_out]) for fitted, held_out in plan.splits)
    is_fake = np.arange(1000) < 900
    weights = balance_within_events(np.ones(1000), is_fake, np.zeros(1000, int))
    assert np.average(is_fake, weights=weights) == pytest.approx(0.5, abs=0.01)


def test_an_event_with_most_of_the_posts_is_divided_and_the_others_are_not(tiny_encoders):
    rows = [row | {"event": "storm" if n < 50 else f"e{n // 5}"} for n, row in enumerate(labelled_rows(70))]
    examples = encode_examples(as_posts(rows), PostEncoder(tiny_encoders, Runtime(choose_hardware())))
    plan, events = make_plan(examples, None, preset_config().training), np.array(column(rows, "event"))
    assert plan.is_divided.tolist() == [True] * 50 + [False] * 20
    assert all(set(events[fitted]) & set(events[rest]) == {"storm"} for fitted, rest in plan.even_splits)


def test_hopeless_data_is_refused_and_awkward_data_trains(train):
    assert "40 fake and 0 real" in train(labelled_rows(80)[::2], code=1)
    assert "at least 20" in train(labelled_rows(6), code=1)
    assert "none of the formats" in train([row | {"image": b"junk"} for row in labelled_rows(30)], code=1)
    # A last batch of one, and events that are the labels.
    rows = [row | {"event": row["label"]} for row in labelled_rows(33)]
    assert load_model(train(rows)).training["posts_used"] == 33


def test_label_words_are_understood_and_codes_must_be_explained(evaluate, model, tmp_path):
    def relabelled(fake, real):
        return [row | {"label": fake if row["label"] == "fake" else real} for row in UNSEEN]

    for words in (("FAKE ", "Real"), ("rumor", "non-rumor")):
        assert evaluate(model, relabelled(*words))["accuracy"] == 1
    for fake, real, value in ((0, 1, "0"), (1.0, 0.0, "1"), (False, True, "false"), (-1, 1, "-1")):
        posts = write(tmp_path / "coded.parquet", relabelled(fake, real))
        assert "--fake-value" in saan("evaluate", posts, "--model", model, code=1)
        assert evaluate(model, posts, "--fake-value", value)["accuracy"] == 1
    assert "only one other" in saan("evaluate", posts, "--model", model, "--fake-value", "2", code=1)


def test_starting_from_a_model_keeps_what_it_knew(model, evaluate, tmp_path):
    noise = write(tmp_path / "noise.parquet", labelled_rows(24, 4, signal=()))
    saan("train", noise, "--start-from", model, "-o", tmp_path / "next")
    assert evaluate(tmp_path / "next", UNSEEN)["auc"] >= 0.95
    assert evaluate(tmp_path / "next", labelled_rows(10))["overlap"]["posts"] == 10


def test_training_replaces_only_a_model(train, tmp_path):
    (tmp_path / "mine.txt").write_text("keep")
    assert "not a saan model" in train(labelled_rows(30), output=tmp_path, code=1)
    assert [path.name for path in tmp_path.iterdir()] == ["mine.txt"]


@pytest.mark.parametrize(
    ("file", "change", "message"),
    [
        ("config.json", lambda data: data[:50], "damaged"),
        ("config.json", lambda _: b'{"model_type": "bert"}', "another program"),
        (
            "config.json",
            lambda data: json.dumps(json.loads(data) | {"format_version": 2}).encode(),
            "Upgrade saan",
        ),
        ("config.json", lambda data: data.replace(b'"width": 16', b'"width": "x"'), "damaged"),
        ("*.safetensors", lambda data: data[:-9] + b"different", "damaged"),
    ],
)
def test_a_bad_model_folder_gets_a_clear_message(model, tmp_path, file, change, message):
    [path] = shutil.copytree(model, tmp_path / "model").glob(file)
    path.write_bytes(change(path.read_bytes()))
    assert message in saan("fetch", "--model", path.parent, code=1)


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_a_device_agrees_with_the_cpu_at_fp32(model, device):
    if device == "cuda" and not torch.cuda.is_available():
        assert "not present" in saan("check-device", "--model", model, code=1)
    else:
        assert saan("check-device", "--device", device, "--model", model).count("yes") == 3
