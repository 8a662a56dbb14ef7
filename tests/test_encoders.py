"""The encoders against their libraries' own paths, and the pipeline around them."""

import json
import shutil
from collections import Counter
from dataclasses import replace

import numpy as np
import open_clip
import pytest
import timm
import torch
import transformers
from safetensors.torch import load_file, save_file
from torch.nn.functional import cosine_similarity
from torchvision.models.detection import fasterrcnn_resnet50_fpn

from making import ROOT, column, labelled_rows, png, saan
from random_backbones import TINY_BERT, VOCABULARY
from saan.choices import ABLATIONS
from saan.config import BERT_EN, CLIP_L14, RESNET, Backbone, Config, EncoderConfig, preset_config
from saan.content.pictures.decoding import decode_picture
from saan.content.text import clean_text
from saan.encoders import detectors
from saan.encoders.boxes import pool_boxes
from saan.encoders.detectors import RegionFinder
from saan.encoders.distinct import DistinctInputs
from saan.encoders.pipeline import PostEncoder
from saan.encoders.runtime import Runtime
from saan.encoders.selection import model_features
from saan.errors import SaanError
from saan.hardware import choose_hardware
from saan.locations import embeddings_dir
from saan.reading.posts import Post

pytestmark = pytest.mark.slow

TEXTS = [
    clean_text(text) for text in ("Shark!", "It’s “café” time 😀 #sandy 2012", "!" * 9, "long text " * 60)
]
CAT = (ROOT / "examples/pictures/cat.jpg").read_bytes()


FOUR = EncoderConfig(bert=BERT_EN, resnet=RESNET, clip_text_kind="openai")


def post_encoder(encoders, precision="fp32", **changes):
    chosen = replace(choose_hardware("cpu", precision), **changes)
    return PostEncoder(model_features(Config(encoders=encoders), chosen), Runtime(chosen))


def features(encoder, *items):
    """Of texts and of pictures' bytes."""
    posts = [Post(item) if isinstance(item, str) else Post(pictures=(item,)) for item in items]
    return [(post.text or post.picture).features for chunk in encoder.encode(posts) for post in chunk]


@pytest.fixture(scope="module")
def four():
    return post_encoder(FOUR)


@pytest.fixture(scope="module")
def two():
    return post_encoder(EncoderConfig())


@pytest.fixture
def tiny_two(tiny_encoders):
    return tiny_encoders.but(bert=None, resnet=None)


def clip_input(encoder, mean, std):
    tower = encoder.wanted["clip_image"].encoder
    pixels = torch.from_numpy(tower.prepare(decode_picture(CAT, tower.side)))
    return ((pixels / 255 - torch.tensor(mean)) / torch.tensor(std)).permute(2, 0, 1)[None]


@torch.no_grad()
def test_clip_and_the_shortened_text_path_equal_open_clips_own(four):
    model = open_clip.create_model("ViT-B-32-quickgelu", pretrained="openai").eval()
    expected = model.encode_text(open_clip.get_tokenizer("ViT-B-32-quickgelu")(TEXTS))
    *texts, cat = features(four, *TEXTS, CAT)
    torch.testing.assert_close(torch.stack([t["clip_text"] for t in texts]), expected, atol=1e-4, rtol=0)
    expected = model.encode_image(
        clip_input(four, open_clip.OPENAI_DATASET_MEAN, open_clip.OPENAI_DATASET_STD)
    )
    torch.testing.assert_close(cat["clip_image"], expected[0], atol=1e-3, rtol=0)


@torch.no_grad()
def test_another_checkpoint_gets_its_own_activation_and_normalisation_or_is_refused(tiny_two, tmp_path):
    folder = shutil.copytree(tiny_two.clip.repo, tmp_path / "clip")
    stored = json.loads((folder / "open_clip_config.json").read_text())
    colours = {"mean": [0.5, 0.4, 0.3], "std": [0.5, 0.5, 0.5]}
    (folder / "open_clip_config.json").write_text(json.dumps(stored | {"preprocess_cfg": colours}))
    model = open_clip.CLIP(**stored["model_cfg"]).eval()
    model.load_state_dict(load_file(folder / "open_clip_model.safetensors"))
    encoders = Config().changing(encoders={"clip": {"repo": str(folder)}}).encoders
    assert encoders.clip_text_kind == "openai"
    encoder = post_encoder(encoders)
    expected = model.encode_image(clip_input(encoder, **colours))[0]
    torch.testing.assert_close(features(encoder, CAT)[0]["clip_image"], expected, atol=1e-5, rtol=0)

    stored["model_cfg"]["vision_cfg"]["timm_model_name"] = "convnext_base"
    (folder / "open_clip_config.json").write_text(json.dumps(stored))
    with pytest.raises(SaanError, match="timm_model_name"):
        features(post_encoder(encoders), CAT)


@torch.no_grad()
def test_the_first_region_equals_timms_own_pooling(four):
    model = timm.create_model("resnet50.a1_in1k", pretrained=True, num_classes=0).eval()
    regions, resnet = features(four, CAT)[0]["regions"], four.wanted["regions"].encoder
    assert regions.shape == (10, 2048)
    squeezed = torch.from_numpy(resnet.prepare(decode_picture(CAT, 224)).squeezed)
    expected = model(resnet.network.normalise(squeezed[None]))[0]
    torch.testing.assert_close(regions[0].float(), expected, atol=5e-3, rtol=2e-3)


def test_spelt_special_tokens_are_plain_text(two, four):
    for output, text in (
        (two.wanted["tokens"], "a [SEP] b"),
        (four.wanted["clip_text"], "a <|endoftext|> b"),
    ):
        [ids] = output.encoder.network.tokenizer([text])
        assert ids[-1] not in ids[:-1]


@pytest.mark.parametrize("precision", ["bf16", "auto"])
def test_low_precision_stays_near_fp32(two, precision):
    narrow = post_encoder(EncoderConfig(), precision)
    for ours, exact in zip(*(features(encoder, TEXTS[1], CAT) for encoder in (narrow, two)), strict=True):
        for name, values in ours.items():
            assert cosine_similarity(values.float().flatten(), exact[name].float().flatten(), 0) > 0.99


def test_int8_features_do_not_depend_on_their_neighbours():
    if choose_hardware("cpu").precision != "int8":
        pytest.skip("int8 needs AVX2")
    together = post_encoder(EncoderConfig(), "int8")
    alone = PostEncoder(together.wanted, together.runtime)
    items = [*TEXTS, CAT, png(), png(1)]
    for item, among_others in zip(items, features(together, *items), strict=True):
        torch.testing.assert_close(features(alone, item)[0], among_others, atol=1e-4, rtol=0)


@pytest.mark.parametrize("texts", [("一只猫", "一枚火箭"), ("Кошка", "Ракета"), ("Un gato", "Un cohete")])
def test_the_default_tower_reads_many_languages(two, texts):
    cat, *read = features(two, CAT, *texts)
    right, wrong = (cosine_similarity(text["clip_text"], cat["clip_image"], 0) for text in read)
    assert right > wrong + 0.03


@pytest.mark.parametrize(
    ("preset", "without", "expected"),
    [
        ("default", "co-attention", {"MultilingualText", "ClipImage"}),
        ("default", "picture", {"MultilingualText"}),
        ("default", "text", {"ClipImage"}),
        ("paper", "clip", {"Bert", "ResNetRegions"}),
        ("paper", "picture", {"Bert", "ClipTokens"}),
    ],
)
def test_a_model_has_only_the_encoders_that_it_uses(preset, without, expected):
    config = preset_config(preset).changing(**ABLATIONS[without])
    encoders = {output.encoder for output in model_features(config, choose_hardware("cpu")).values()}
    assert {type(encoder).__name__ for encoder in encoders} == expected


def test_an_encoder_loads_only_when_an_input_needs_it(tiny_two, tmp_path):
    encoder = post_encoder(tiny_two.but(clip=Backbone(repo=str(tmp_path / "gone"))))
    assert features(encoder, "words alone")[0].keys() == {"tokens", "clip_text"}
    with pytest.raises(SaanError, match="does not exist"):
        features(encoder, CAT)


def test_each_encoder_has_its_own_cache_key():
    def keys(**changes):
        wanted = model_features(Config(encoders=EncoderConfig(**changes)), choose_hardware("cpu"))
        return [wanted[name].encoder.cache_key for name in ("clip_text", "clip_image")]

    assert keys(bert=BERT_EN, resnet=RESNET) == keys()
    assert [a == b for a, b in zip(keys(clip=CLIP_L14), keys(), strict=True)] == [True, False]


def test_taiyis_embedding_is_its_logits(tiny_encoders, tmp_path):
    assert preset_config("paper", "zh").encoders.clip_text_kind == "taiyi"
    config = transformers.BertConfig(vocab_size=256, num_labels=32, **TINY_BERT)
    model = transformers.BertForSequenceClassification(config).eval()
    config.save_pretrained(tmp_path)
    torch.save(model.state_dict(), tmp_path / "pytorch_model.bin")
    (tmp_path / "vocab.txt").write_text("\n".join(VOCABULARY))
    encoders = tiny_encoders.but(clip_text_kind="taiyi", clip_text=Backbone(repo=str(tmp_path)))
    [text] = features(post_encoder(encoders), "假新闻")
    ids = torch.tensor([[VOCABULARY.index(token) for token in ("[CLS]", *"假新闻", "[SEP]")]])
    torch.testing.assert_close(text["clip_text"], model(ids).logits[0])


def test_boxes_pool_the_cells_they_cover():
    cells = torch.tensor([[[[1.0, 2], [3, 4]]]])
    boxes = torch.tensor([[[0, 0, 1, 1], [0.5, 0, 1, 0.5], [0, 0.25, 0.5, 1]]])
    assert pool_boxes(cells, boxes).flatten().tolist() == pytest.approx([2.5, 2, 7 / 3])


@torch.no_grad()
def test_detr_finds_the_cat():
    config = EncoderConfig(regions="detr")
    whole, cat, *_ = RegionFinder(config)(torch.tensor(np.array(decode_picture(CAT, config.detector_size))))
    assert whole.tolist() == [0, 0, 1, 1]
    assert (cat[2:] - cat[:2]).prod() > 0.5


@torch.no_grad()
def test_faster_rcnn_loads_a_local_file_and_never_falls_back(tiny_encoders, tmp_path, monkeypatch):
    torch.manual_seed(0)
    weights = fasterrcnn_resnet50_fpn(weights=None, weights_backbone=None).state_dict()
    for name in (name for name in weights if "bn3.weight" in name):
        weights[name] *= 0.1  # Untrained norms would let the activations overflow.
    save_file(weights, tmp_path / "w.safetensors")
    config = tiny_encoders.but(regions="faster-rcnn", region_features="cropped", detector_threshold=0)
    encoder = post_encoder(config.but(detector_weights=str(tmp_path / "w.safetensors")))
    assert len(features(encoder, CAT)[0]["regions"]) == 31

    def offline(*_, **__):
        raise OSError("no route")

    monkeypatch.setattr(detectors.FasterRCNN_ResNet50_FPN_Weights, "get_state_dict", offline)
    with pytest.raises(SaanError, match="--detector-weights"):
        RegionFinder(config)


@pytest.fixture
def encoded_counts(monkeypatch, tmp_path):
    """How many texts and pictures reach the encoders, with an empty cache."""
    monkeypatch.setenv("SAAN_CACHE_DIR", str(tmp_path / "cache"))
    counts, encode = Counter(), DistinctInputs._encode

    def counting(distinct, inputs):
        counts[type(distinct.encoder).__name__] += len(inputs)
        return encode(distinct, inputs)

    monkeypatch.setattr(DistinctInputs, "_encode", counting)
    return counts


def test_each_distinct_text_and_picture_is_encoded_once(score, encoded_counts):
    rows = [{"text": f"RT @u{n}: claim {n % 7}", "image": png(n % 5)} for n in range(300)]
    first = score(rows)
    assert encoded_counts == {"MultilingualText": 7, "SentenceEncoder": 7, "ClipImage": 5, "Fingerprint": 5}
    assert score(rows) == first
    assert encoded_counts.total() == 24
    assert embeddings_dir().stat().st_mode & 0o077 == 0
    score(rows, "--no-cache")
    score(rows, "--precision", "fp16")
    saan("cache", "--clear")
    score(rows)
    assert encoded_counts.total() == 96


@pytest.mark.parametrize("damage", ["header", "values", "not a folder"])
def test_a_damaged_cache_costs_only_time(score, encoded_counts, damage):
    rows = labelled_rows(20)
    first, database = score(rows), embeddings_dir() / "cache.db"
    for file in embeddings_dir().glob("cache.db*"):
        content = file.read_bytes()
        file.write_bytes(b"junk" * 999 if damage == "header" else content.replace(b'"F16"', b'"I16"'))
    if damage == "not a folder":
        shutil.rmtree(database.parent)
        database.parent.touch()
    assert column(score(rows), "p_fake") == column(first, "p_fake")
    assert encoded_counts.total() > 40


def test_the_cache_keeps_to_its_size(score, encoded_counts):
    rows = labelled_rows(400)
    score(rows, "--cache-gib", 0.0003)
    score(rows, "--cache-gib", 0.0003)
    assert encoded_counts.total() > 1300


def test_features_that_are_not_finite_are_redone_in_fp32(tiny_two):
    def overflow(_, __, outputs):
        return {name: values * torch.inf for name, values in outputs.items()}

    encoder = post_encoder(tiny_two, "bf16")
    runner = encoder.distinct[encoder.wanted["tokens"].encoder].runner
    runner.encoder.network.register_forward_hook(overflow)
    assert features(encoder, "a")[0]["clip_text"].isfinite().all()
    runner.in_fp32.network.register_forward_hook(overflow)
    [[post]] = encoder.encode([Post("b")])
    assert post.status == "failed"


def test_batches_shrink_when_memory_runs_out(tiny_two):
    def small_memory(_, inputs):
        if len(inputs[0]) > 3:
            raise torch.OutOfMemoryError

    encoder = post_encoder(tiny_two, batch_size=16)
    encoder.wanted["clip_image"].encoder.network.register_forward_pre_hook(small_memory)
    assert len(features(encoder, *map(png, range(20)))) == 20


@torch.no_grad()
def test_sequences_that_nobody_wants_are_not_made_and_leave_the_embeddings_as_they_were(tiny_encoders):
    runtime, posts = Runtime(choose_hardware()), [Post("a shark on the road", (CAT,))]
    wanted = model_features(Config(encoders=tiny_encoders), runtime.hardware)
    light = PostEncoder({name: wanted[name] for name in ("clip_text", "clip_image")}, runtime)
    [[ours]], [[whole]] = light.encode(posts), PostEncoder(wanted, runtime).encode(posts)
    assert torch.equal(ours.text.features["clip_text"], whole.text.features["clip_text"])
    assert torch.equal(ours.picture.features["clip_image"], whole.picture.features["clip_image"])
    inputs = {"clip_text": "a shark", "clip_image": np.zeros((32, 32, 3), np.uint8)}
    for name, given in inputs.items():
        assert light.wanted[name].encoder.encode([given])[0].keys() == {"embedding"}
