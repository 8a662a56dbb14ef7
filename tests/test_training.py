"""Training, the network's gradients, and the model folder."""

import json
import shutil

import numpy as np
import pytest
import torch
from PIL import Image, ImageDraw

from making import column, encoded, labelled_rows, png, read, saan, write
from saan.choices import ABLATIONS
from saan.config import preset_config
from saan.content.pictures.values import picture_sources
from saan.encoders.encoder import TextEncoder
from saan.encoders.pipeline import PostEncoder
from saan.encoders.runtime import Runtime
from saan.encoders.selection import channels_of, model_features
from saan.hardware import choose_hardware
from saan.inference.model import Model, load_model
from saan.inference.post_classifier import PostClassifier
from saan.network.attention_network import AttentionNetwork
from saan.reading.labelled import LabelledPosts
from saan.reading.posts import Post
from saan.training.calibration import fit_path_weights, network_gain
from saan.training.data.encoding import ExampleEncoder
from saan.training.data.examples import select_for_training
from saan.training.data.splits import balance_within_events, make_plan
from saan.training.network.loop import Trainee, make_optimiser, predict, train_epoch
from saan.training.run import TrainingData, fit_model

pytestmark = pytest.mark.slow

UNSEEN = labelled_rows(60, seed=9)


def as_posts(rows):
    posts = [
        Post(r["text"], picture_sources(r["image"]), label=r["label"], event=r.get("event")) for r in rows
    ]
    return LabelledPosts("posts", len(posts), lambda: posts)


def tiny(preset, encoders):
    config = preset_config(preset).changing(
        network={"width": 16, "heads": 2, "feedforward": 32},
        training={"max_epochs": 2, "folds": 2, "learning_rate": 1e-3},
    )
    if preset == "default":
        return config.but(encoders=encoders.but(bert=None, resnet=None))
    return config.but(encoders=encoders.but(region_features="cropped", grid=1, clip_text_kind="openai"))


def encode(rows, config):
    runtime = Runtime(choose_hardware("cpu", "fp32"))
    encoder = PostEncoder(model_features(config, runtime.hardware), runtime)
    return ExampleEncoder(encoder.wanted, runtime).whole(as_posts(rows)), encoder


def scores(model, posts=None):
    model = model if isinstance(model, Model) else load_model(model)
    chunks = PostClassifier(model, Runtime(choose_hardware("cpu", "fp32"))).score(
        posts or as_posts(UNSEEN).posts()
    )
    return [score for chunk in chunks for _, score in chunk]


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
    config = tiny(preset, tiny_encoders)
    examples, encoder = encode(labelled_rows(96), config)
    posts, trainee = examples.posts, Trainee(config, channels_of(encoder.wanted), encoder.runtime.hardware)
    frozen = [weight for output in encoder.wanted.values() for weight in output.encoder.network.parameters()]
    pretrained = [weight.detach().clone() for weight in frozen]
    assert frozen
    # Else every feature would keep its encoder's whole graph in memory.
    assert not any(values.requires_grad for post in posts for values in post.text.features.values())
    assert not any(values.requires_grad for post in posts for values in post.picture.features.values())
    optimiser = make_optimiser(trainee, config.training)
    train_epoch(trainee, optimiser, posts, np.ones(len(posts)), 0, config.training, lambda _: None)
    assert [name for name, p in trainee.named_parameters() if p.grad is None or not p.grad.any()] == []
    assert bool(trainee.clip) == (preset == "paper")
    assert any("adapter" in name for name, _ in trainee.named_parameters()) == (preset == "default")
    assert all(weight.grad is None for weight in frozen)
    assert all(map(torch.equal, frozen, pretrained))
    # Trained towers must be copies, or they would change the weights that the next fold starts from.
    again = Trainee(config, channels_of(encoder.wanted), encoder.runtime.hardware)
    assert not any(map(torch.equal, trainee.clip.parameters(), again.clip.parameters()))


def test_a_step_that_runs_out_of_memory_is_redone_in_parts(tiny_encoders):
    config = tiny("default", tiny_encoders).changing(network={"dropout": 0}, training={"modality_dropout": 0})
    examples, encoder = encode(labelled_rows(40), config)

    def trained(room):
        def small_memory(_, inputs):
            if len(inputs[0].words) > room:
                raise torch.OutOfMemoryError

        torch.manual_seed(0)
        trainee = Trainee(config, channels_of(encoder.wanted), encoder.runtime.hardware)
        trainee.network.register_forward_pre_hook(small_memory)
        optimiser = torch.optim.SGD(trainee.parameters(), 0.1)
        train_epoch(trainee, optimiser, examples.posts, np.ones(40), 0, config.training, lambda _: None)
        return predict(trainee, examples.posts)

    torch.testing.assert_close(trained(5), trained(64), atol=1e-4, rtol=0)


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_a_saved_model_scores_as_before_whatever_its_neighbours(tiny_encoders, tmp_path, preset):
    config = tiny(preset, tiny_encoders)
    examples, encoder = encode(labelled_rows(40), config)
    trained = fit_model(config, TrainingData(examples), encoder.runtime, tmp_path)
    trained.save(tmp_path / "m", "card")
    posts = [*as_posts(UNSEEN[:9]).posts(), Post("text alone"), Post(pictures=(png(),))]
    together = scores(trained, posts)
    assert scores(tmp_path / "m", posts) == together
    alone = [score.p_fake for score in scores(trained, posts[-3:])]
    assert alone == pytest.approx([score.p_fake for score in together[-3:]], abs=1e-5)


def test_a_seed_decides_the_scores_whether_it_comes_as_an_option_or_in_the_config(train, model):
    assert scores(train(labelled_rows(80), "--no-cache")) == scores(model)
    other = scores(train(labelled_rows(80), "--seed", 1))
    assert other != scores(model)
    assert scores(train(labelled_rows(80), training={"seed": 1})) == other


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
def test_each_ablation_trains_and_changes_the_network(train, evaluate, model, part):
    ablated = train(labelled_rows(80), "--without", part)
    less, whole = load_model(ablated), load_model(model)
    assert less.classifier.network.state_dict().keys() <= whole.classifier.network.state_dict().keys()
    assert less.training["held_out"] != whole.training["held_out"] or scores(less) != scores(whole)
    assert evaluate(ablated, UNSEEN)["posts"] == 60


def matching_rows(count, seed):
    """A post is fake if it says "north" under a blue disc or "south" under a red one."""
    draw, rows = np.random.default_rng(seed), []
    for number in range(count):
        is_red, says_north = number % 2 == 0, number % 4 < 2
        picture = Image.fromarray(draw.integers(110, 140, (4, 4, 3), np.uint8)).resize((32, 32))
        left, top = draw.integers(0, 16, 2)
        ImageDraw.Draw(picture).ellipse((left, top, left + 16, top + 16), "red" if is_red else "blue")
        words = list(draw.choice(["at", "in", "on", "to", "is", "as"], 2))
        words.insert(draw.integers(3), "north" if says_north else "south")
        label = "real" if is_red == says_north else "fake"
        rows.append(
            {"text": " ".join(words), "image": encoded(picture), "label": label, "event": f"e{number % 5}"}
        )
    return rows


@pytest.mark.slow
@pytest.mark.parametrize(("options", "linear_at_most"), [([], 0.9), (["--without", "clip"], 0.65)])
def test_the_network_earns_a_weight_where_only_words_and_regions_together_tell(
    train, evaluate, options, linear_at_most
):
    """CLIP's cosine lets the linear path see a little of it. Without CLIP, only attention sees both."""
    faster = {"max_epochs": 9, "batch_size": 16, "learning_rate": 2e-3, "folds": 3}
    model = train(matching_rows(400, 0), *options, training=faster)
    held_out = load_model(model).training["held_out"]["ok"]
    assert held_out["linear"]["accuracy"] < linear_at_most
    assert held_out["network_weight"] > 0.5
    assert evaluate(model, matching_rows(100, 1))["accuracy"] >= 0.95


def test_a_network_without_a_weight_is_stopped_early_and_not_run(train, score, monkeypatch):
    folder = train(
        labelled_rows(80), training={"max_epochs": 12, "batch_size": 8, "learning_rate": 3e-3, "folds": 4}
    )
    model = load_model(folder)
    assert not model.classifier.network_weight.any()
    assert len(model.training["network_loss_by_epoch"]) <= 4
    assert model.training["network_held_out_posts"] < 60
    assert "regions" not in model.features(choose_hardware("cpu"))
    monkeypatch.delattr(AttentionNetwork, "forward")
    rows = score(UNSEEN, "--model", folder)
    assert column(rows, "predicted_label") == column(UNSEEN, "label")
    assert len(set(column(rows, "similarity"))) > 50


def contrary_events():
    """What marks a fake in one event marks a real post in the other."""
    other = {"fake": "real", "real": "fake"}
    return [
        *(row | {"event": "a"} for row in labelled_rows(40)),
        *(row | {"event": "b", "label": other[row["label"]]} for row in labelled_rows(40, 1)),
    ]


@pytest.mark.parametrize(("options", "rate"), [([], 3e-3), (["--without", "linear-path"], 0)])
def test_a_model_with_constant_scores_is_not_written(train, tmp_path, options, rate):
    settings = {"learning_rate": rate, "batch_size": 8}
    message = train(contrary_events(), *options, training=settings, output=tmp_path / "model", code=1)
    assert "the same score" in message
    assert not (tmp_path / "model").exists()


@pytest.mark.parametrize(("folds", "held_out"), [(None, "8 posts held out at random"), (2, "whole events")])
def test_the_paper_preset_gives_its_networks_own_output(train, folds, held_out):
    options = ("--preset", "paper", "--regions", "grid", *(["--folds", folds] if folds else []))
    model = load_model(train(contrary_events(), *options, encoders={"grid": 1}))
    assert held_out in model.training["validated_on"]
    assert model.classifier.network_weight.tolist() == [1, 1, 1]
    assert model.calibration().threshold == 0.5
    assert len({score.p_fake for score in scores(model)}) == len(UNSEEN)


def test_only_the_texts_that_thinning_keeps_are_encoded(train, monkeypatch):
    encoded_texts, encode_texts = set(), TextEncoder.encode
    monkeypatch.setattr(
        TextEncoder, "encode", lambda self, texts: encoded_texts.update(texts) or encode_texts(self, texts)
    )
    rows = [row | {"image": png(n % 20, red=250 - n % 2 * 245)} for n, row in enumerate(labelled_rows(200))]
    model = load_model(train(rows, "--posts-per-picture", 2, "--no-cache"))
    assert (model.training["posts"], model.training["posts_used"]) == (200, 40)
    assert len(encoded_texts & set(column(rows, "text"))) == 40


def test_the_network_may_be_given_no_weight(tiny_encoders):
    examples, _ = encode(labelled_rows(40), config := tiny("default", tiny_encoders))
    plan = make_plan(examples, None, config.training)
    right = np.where(plan.is_fake, 1.0, -1.0)
    assert fit_path_weights(plan, plan.held_out_rows, right, -right)[1] == 0
    assert fit_path_weights(plan, plan.held_out_rows, 0 * right, right)[1] > 1
    in_one_fold = np.isin(np.arange(40), plan.splits[0][1])
    assert fit_path_weights(plan, plan.held_out_rows, 0 * right, right * in_one_fold)[1] == 0


@pytest.mark.parametrize(("share", "is_clear"), [(1, True), (0.15, False)])
def test_a_gain_on_two_folds_is_clear_only_if_they_agree(tiny_encoders, share, is_clear):
    """The second fold gains about a quarter of the first's at 0.15, so the mean is 1.6 standard errors."""
    rows = [row | {"event": str(number // 20)} for number, row in enumerate(labelled_rows(40))]
    config = tiny("default", tiny_encoders).changing(training={"folds": 2})
    plan = make_plan(encode(rows, config)[0], None, config.training)
    network = np.where(plan.is_fake, 1.0, -1.0)
    network[plan.splits[1][1]] *= share
    assert network_gain(plan, plan.held_out_rows, 0 * network, network).is_clear == is_clear


def test_a_model_gives_no_verdict_on_a_kind_of_post_that_it_never_learned(train, score):
    text_only = train([row | {"image": None} for row in labelled_rows(40)])
    posts = [
        {"text": None, "image": png()},
        {"text": "hoax", "image": png()},
        {"text": "hoax", "image": None},
    ]
    rows = score(posts, "--model", text_only, "--audit-share", 0, "--no-stories")
    assert column(rows, "predicted_label") == [None, "fake", "fake"]
    assert (rows[0]["status"], rows[0]["p_fake"], rows[0]["review_reason"]) == (
        "image_only",
        None,
        "model_unfit",
    )


def test_a_shared_picture_and_the_pictures_of_one_post_stay_in_one_fold(tiny_encoders):
    rows = [row | {"event": f"e{n % 7}"} for n, row in enumerate(labelled_rows(70))]
    rows[1]["image"], rows[2]["image"] = rows[0]["image"], [rows[2]["image"], rows[3]["image"]]
    config = tiny("default", tiny_encoders)
    plan = make_plan(select_for_training(encode(rows, config)[0], config), None, config.training.but(folds=5))
    assert (len(plan.posts), plan.validated_on) == (71, "5 folds of whole events")
    for split in plan.splits:
        fitted, held_out = ({plan.posts[row].picture_key for row in rows} for rows in split)
        assert not fitted & held_out


def test_folds_keep_events_whole_and_balancing_hides_them(tiny_encoders):
    rows = [row | {"event": f"e{n % 7}"} for n, row in enumerate(labelled_rows(70))]
    examples = encode(rows, tiny("default", tiny_encoders))[0]
    plan, events = make_plan(examples, None, preset_config().training), np.array(column(rows, "event"))
    assert plan.held_out_rows.tolist() == list(range(70))
    assert all(not set(events[fitted]) & set(events[held_out]) for fitted, held_out in plan.splits)
    is_fake = np.arange(1000) < 900
    weights = balance_within_events(np.ones(1000), is_fake, np.zeros(1000, int))
    assert np.average(is_fake, weights=weights) == pytest.approx(0.5, abs=0.01)


def test_an_event_with_most_of_the_posts_is_divided_and_the_others_are_not(tiny_encoders):
    rows = [row | {"event": "storm" if n < 50 else f"e{n // 5}"} for n, row in enumerate(labelled_rows(70))]
    examples = encode(rows, tiny("default", tiny_encoders))[0]
    plan, events = make_plan(examples, None, preset_config().training), np.array(column(rows, "event"))
    assert plan.divides_an_event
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
    assert "--real-value" in saan("evaluate", posts, "--model", model, "--fake-value", "2", code=1)


def test_starting_from_a_model_keeps_what_it_knew(model, evaluate, tmp_path):
    noise = write(tmp_path / "noise.parquet", labelled_rows(24, 4, signal=()))
    validation = write(tmp_path / "validation.parquet", labelled_rows(20, 8))
    saan("train", noise, "--start-from", model, "--validation", validation, "-o", tmp_path / "next")
    assert load_model(tmp_path / "next").training["validation"]["before"] == {"accuracy": 1, "auc": 1}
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
            lambda data: json.dumps(json.loads(data) | {"format_version": 3}).encode(),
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
