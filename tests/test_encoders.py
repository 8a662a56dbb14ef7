"""The encoders against their libraries' own paths, and the pipeline around them."""

import shutil
from collections import Counter
from dataclasses import replace

import open_clip
import pytest
import timm
import torch
import transformers
from safetensors.torch import save_file
from torch.nn.functional import cosine_similarity
from torchvision.models.detection import fasterrcnn_resnet50_fpn

from making import ROOT, column, labelled_rows, png, saan
from random_backbones import TINY_BERT, VOCABULARY
from saan import hardware
from saan.config import Backbone, EncoderConfig, preset_config
from saan.data.posts import Post
from saan.data.text import clean_text
from saan.encoders import detectors
from saan.encoders.backbones import Backbones
from saan.encoders.detectors import RegionFinder
from saan.encoders.pipeline import PostEncoder, Runtime
from saan.encoders.pixels import prepare_pixels
from saan.encoders.resnet import pool_boxes
from saan.errors import SaanError
from saan.hardware import choose_hardware
from saan.locations import embeddings_dir

TEXTS = [
    clean_text(text) for text in ("Shark!", "It’s “café” time 😀 #sandy 2012", "!" * 9, "long text " * 60)
]
CAT = (ROOT / "examples/pictures/cat.jpg").read_bytes()


@pytest.fixture(scope="module")
def real():
    return Backbones(EncoderConfig(), choose_hardware("cpu", "fp32"))


@torch.no_grad()
def test_clip_and_the_shortened_text_path_equal_open_clips_own(real):
    model = open_clip.create_model("ViT-B-32-quickgelu", pretrained="openai").eval()
    expected = model.encode_text(open_clip.get_tokenizer("ViT-B-32-quickgelu")(TEXTS))
    torch.testing.assert_close(
        torch.stack([t.clip for t in real.encode_texts(TEXTS)]), expected, atol=1e-4, rtol=0
    )
    pixels = real.prepare(CAT)
    mean, std = torch.tensor(open_clip.OPENAI_DATASET_MEAN), torch.tensor(open_clip.OPENAI_DATASET_STD)
    expected = model.encode_image(((pixels.clip / 255 - mean) / std).permute(2, 0, 1)[None])
    torch.testing.assert_close(real.encode_pictures([pixels])[0].clip, expected[0], atol=1e-3, rtol=0)


@torch.no_grad()
def test_the_first_region_equals_timms_own_pooling(real):
    model, pixels = (
        timm.create_model("resnet50.a1_in1k", pretrained=True, num_classes=0).eval(),
        real.prepare(CAT),
    )
    [features] = real.encode_pictures([pixels])
    assert features.sequence.shape == (10, 2048)
    expected = model(real.resnet.normalise(pixels.resnet[None]))[0]
    torch.testing.assert_close(features.sequence[0].float(), expected, atol=5e-3, rtol=2e-3)


def test_spelt_special_tokens_are_plain_text(real):
    for tokenizer, text in (
        (real.bert.tokenizer, "a [SEP] b"),
        (real.clip.text.tokenizer, "a <|endoftext|> b"),
    ):
        [ids] = tokenizer([text])
        assert ids[-1] not in ids[:-1]


@pytest.mark.parametrize("precision", ["bf16", "int8"])
def test_low_precision_stays_near_fp32(real, precision):
    narrow = Backbones(EncoderConfig(), choose_hardware("cpu", precision))
    for step, item in (("encode_texts", TEXTS[1]), ("encode_pictures", real.prepare(CAT))):
        [ours], [exact] = (getattr(backbones, step)([item]) for backbones in (narrow, real))
        assert cosine_similarity(ours.clip, exact.clip, 0) > 0.998
        assert cosine_similarity(ours.sequence.float().mean(0), exact.sequence.float().mean(0), 0) > 0.99


def test_the_chinese_tower_reads_chinese():
    backbones = Backbones(preset_config(language="zh").encoders, choose_hardware("cpu"))
    [cat] = backbones.encode_pictures([backbones.prepare(CAT)])
    right, wrong = (
        cosine_similarity(t.clip, cat.clip, 0) for t in backbones.encode_texts(["一只猫", "一枚火箭"])
    )
    assert right > wrong + 0.03


def test_taiyis_embedding_is_its_logits(tiny_encoders, tmp_path):
    assert preset_config("paper", "zh").encoders.clip_text_kind == "taiyi"
    config = transformers.BertConfig(vocab_size=256, num_labels=32, **TINY_BERT)
    model = transformers.BertForSequenceClassification(config).eval()
    config.save_pretrained(tmp_path)
    torch.save(model.state_dict(), tmp_path / "pytorch_model.bin")
    (tmp_path / "vocab.txt").write_text("\n".join(VOCABULARY))
    encoders = tiny_encoders.but(clip_text_kind="taiyi", clip_text=Backbone(repo=str(tmp_path)))
    [text] = Backbones(encoders, choose_hardware("cpu", "fp32")).encode_texts(["假新闻"])
    ids = torch.tensor([[VOCABULARY.index(token) for token in ("[CLS]", *"假新闻", "[SEP]")]])
    torch.testing.assert_close(text.clip, model(ids).logits[0])


def test_boxes_pool_the_cells_they_cover():
    cells = torch.tensor([[[[1.0, 2], [3, 4]]]])
    boxes = torch.tensor([[[0, 0, 1, 1], [0.5, 0, 1, 0.5], [0, 0.25, 0.5, 1]]])
    assert pool_boxes(cells, boxes).flatten().tolist() == pytest.approx([2.5, 2, 7 / 3])


@torch.no_grad()
def test_detr_finds_the_cat():
    config = EncoderConfig(regions="detr")
    whole, cat, *_ = RegionFinder(config)(prepare_pixels(CAT, config, 224))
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
    backbones = Backbones(
        config.but(detector_weights=str(tmp_path / "w.safetensors")), choose_hardware("cpu", "fp32")
    )
    assert len(backbones.encode_pictures([backbones.prepare(CAT)])[0].sequence) == 31

    def offline(*_, **__):
        raise OSError("no route")

    monkeypatch.setattr(detectors.FasterRCNN_ResNet50_FPN_Weights, "get_state_dict", offline)
    with pytest.raises(SaanError, match="--detector-weights"):
        RegionFinder(config)


@pytest.mark.parametrize(
    ("features", "precision"),
    [(["avx2"], "fp32"), (["avx512_vnni"], "int8"), (["avx512_vnni", "avx512_bf16"], "bf16")],
)
def test_precision_follows_the_processor(monkeypatch, features, precision):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: dict.fromkeys(features, True))
    assert choose_hardware("cpu").precision == precision


def test_a_containers_core_limit_holds(monkeypatch):
    monkeypatch.setattr(hardware.joblib, "cpu_count", lambda: 1)
    with hardware.torch_threads(2):
        assert choose_hardware("cpu").cores == torch.get_num_threads() == 1


@pytest.fixture
def encoded_counts(monkeypatch, tmp_path):
    """How many texts and pictures reach the encoders, with an empty cache."""
    monkeypatch.setenv("SAAN_CACHE_DIR", str(tmp_path / "cache"))
    counts, start_batch = Counter(), PostEncoder._submit

    def counting(encoder, step, batch, chunk):
        counts[step] += len(batch)
        start_batch(encoder, step, batch, chunk)

    monkeypatch.setattr(PostEncoder, "_submit", counting)
    return counts


def test_each_distinct_text_and_picture_is_encoded_once(score, encoded_counts):
    rows = [{"text": f"RT @u{n}: claim {n % 7}", "image": png(n % 5)} for n in range(300)]
    first = score(rows)
    assert encoded_counts == {"encode_texts": 7, "encode_pictures": 5}
    assert score(rows) == first
    assert encoded_counts.total() == 12
    assert embeddings_dir().stat().st_mode & 0o077 == 0
    score(rows, "--no-cache")
    score(rows, "--precision", "fp16")
    saan("cache", "--clear")
    score(rows)
    assert encoded_counts.total() == 48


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


def test_features_that_are_not_finite_are_redone_in_fp32(tiny_encoders):
    encoder = PostEncoder(tiny_encoders, Runtime(choose_hardware("cpu", "bf16")))
    encoder.backbones.bert.register_forward_hook(lambda _, __, output: output * torch.inf)
    [[post]] = encoder.encode([Post("a")])
    assert post.text.is_finite()
    encoder._fp32_backbones.bert.register_forward_hook(lambda _, __, output: output * torch.inf)
    [[post]] = encoder.encode([Post("b")])
    assert post.status == "failed"


def test_batches_shrink_when_memory_runs_out(tiny_encoders):
    encoder = PostEncoder(tiny_encoders, Runtime(replace(choose_hardware("cpu"), batch_size=16)))

    def small_memory(_, inputs):
        if len(inputs[0]) > 3:
            raise torch.OutOfMemoryError

    encoder.backbones.clip.visual.register_forward_pre_hook(small_memory)
    [chunk] = encoder.encode([Post(picture=png(seed)) for seed in range(20)])
    assert [post.status for post in chunk] == ["image_only"] * 20
