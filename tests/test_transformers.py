"""saan's own transformers against open_clip's and transformers', and their int8 layers."""

import json
import re
import shutil
import subprocess
import sys
from dataclasses import replace

import open_clip
import pytest
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import load_file, save_file
from torch.testing import assert_close

from making import png, write
from random_backbones import TINY_BERT
from saan.config import Backbone
from saan.encoders.bert import Bert
from saan.encoders.bert_model import BertClassifier
from saan.encoders.encoder import TunedWeights
from saan.encoders.hub import read_settings, stored_weights
from saan.encoders.selection import picture_tower, text_tower
from saan.encoders.sentences import GRANITE, FirstTokenBert
from saan.encoders.tokens import pad
from saan.errors import SaanError
from saan.hardware import choose_hardware
from saan.int8 import Int8Linear

CPU = torch.device("cpu")
TEXTS = ["a", "the rain is on its side " * 9, "so it is", "on to it", "9 " * 15]
needs_int8 = pytest.mark.skipif(not torch.cpu.get_capabilities().get("avx2"), reason="int8 needs AVX2")


@pytest.fixture(autouse=True)
def no_gradients():
    with torch.no_grad():
        yield


@pytest.fixture
def fp32():
    return choose_hardware("cpu", "fp32")


def test_the_bert_family_equals_transformers_own(tiny_encoders, fp32):
    for backbone in (tiny_encoders.bert, tiny_encoders.clip_text):
        theirs, ours = transformers.AutoModel.from_pretrained(backbone.repo), Bert(fp32, backbone, 128)
        for ids, found in zip(ours.network.tokenizer(TEXTS), ours.encode(TEXTS), strict=True):
            expected = theirs(ids[None]).last_hidden_state[0]
            assert_close(found["sequence"].float(), expected, atol=2e-3, rtol=0)


@pytest.mark.slow
def test_the_sentence_encoder_equals_transformers_own(fp32):
    theirs = transformers.AutoModel.from_pretrained(GRANITE.repo, revision=GRANITE.revision).float()
    ours = FirstTokenBert(fp32, GRANITE, 128)
    for ids, found in zip(ours.network.tokenizer(TEXTS), ours.encode(TEXTS), strict=True):
        expected = theirs(ids[None]).last_hidden_state[0, 0]
        assert_close(found["embedding"], expected / expected.norm())


def test_a_classifier_equals_transformers_own(tmp_path, fp32):
    torch.manual_seed(0)
    config = transformers.BertConfig(vocab_size=256, initializer_range=0.3, **TINY_BERT)
    theirs, backbone = transformers.BertForSequenceClassification(config).eval(), Backbone(repo=str(tmp_path))
    theirs.save_pretrained(tmp_path)
    ours = BertClassifier(read_settings(backbone), stored_weights(backbone), fp32)
    ids, mask = pad([torch.randint(256, (length,)) for length in (9, 5, 5)], CPU)
    assert_close(ours.logits(ours(ids, mask)), theirs(ids, mask).logits)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"model_type": "roberta"}, "roberta"),
        ({"hidden_act": "relu"}, "relu"),
        ({"num_hidden_layers": 2}, "lacks"),
    ],
)
def test_another_kind_of_text_encoder_is_refused(tiny_encoders, tmp_path, fp32, change, message):
    folder = shutil.copytree(tiny_encoders.bert.repo, tmp_path / "bert")
    (folder / "config.json").write_text(json.dumps(read_settings(tiny_encoders.bert) | change))
    with pytest.raises(SaanError, match=message):
        Bert(fp32, Backbone(repo=str(folder)), 128).load()


@pytest.mark.parametrize("file", ["model.safetensors", "tokenizer.json"])
def test_a_damaged_backbone_gets_a_clear_message(tiny_encoders, tmp_path, file):
    folder = shutil.copytree(tiny_encoders.bert.repo, tmp_path / "bert")
    (folder / file).write_bytes((folder / file).read_bytes()[:999])
    with pytest.raises(SaanError, match="Cannot load"):
        Bert(choose_hardware("cpu"), Backbone(repo=str(folder)), 128).load()


def test_tuned_towers_keep_the_names_that_their_libraries_gave(tiny_encoders, fp32):
    """Stored models hold tuned weights under these names."""
    torch.manual_seed(1)
    clip = open_clip.CustomTextCLIP(**read_settings(tiny_encoders.clip, "open_clip_config.json")["model_cfg"])
    encoders, pixels = tiny_encoders.but(clip_text_kind="openai"), torch.randn(2, 3, 32, 32)
    visual = picture_tower(encoders, fp32, TunedWeights("id", clip.visual.state_dict())).network
    assert visual.state_dict().keys() == clip.visual.state_dict().keys()
    assert_close(visual(pixels)[0], clip.eval().encode_image(pixels))

    stored = clip.text.state_dict(prefix="model.")
    text = text_tower(encoders, fp32, TunedWeights("id", stored))
    assert text.network.state_dict().keys() == stored.keys()
    expected = clip.encode_text(pad(text.network.tokenizer(TEXTS), CPU, 77)[0])
    assert_close(torch.stack([found["embedding"] for found in text.encode(TEXTS)]), expected)

    stored = transformers.AutoModel.from_pretrained(encoders.clip_text.repo).state_dict(prefix="model.")
    stored["projection"] = torch.zeros(32, 32)
    text = text_tower(tiny_encoders, fp32, TunedWeights("id", stored))
    assert text.network.state_dict().keys() == stored.keys()
    assert not text.encode(["a"])[0]["embedding"].any()


def test_a_checkpoint_of_16_bits_with_a_separate_text_tower_loads(tiny_encoders, tmp_path):
    folder = shutil.copytree(tiny_encoders.clip.repo, tmp_path / "clip")
    file = folder / "open_clip_model.safetensors"
    renamed = open_clip.model.convert_to_custom_text_state_dict(load_file(file))
    save_file({name: values.half() for name, values in renamed.items()}, file)
    whole, halved = (
        text_tower(tiny_encoders.but(clip_text_kind="openai", clip=clip), choose_hardware("cpu")).encode(
            ["so"]
        )
        for clip in (tiny_encoders.clip, Backbone(repo=str(folder)))
    )
    assert torch.cosine_similarity(whole[0]["embedding"], halved[0]["embedding"], 0) > 0.999


@pytest.mark.parametrize("precision", ["fp32", "bf16", "fp16"])
def test_no_tower_leaves_a_tensor_on_the_cpu(tiny_encoders, precision):
    elsewhere = replace(choose_hardware("cpu", precision), device=torch.device("meta"))
    outputs = [
        *picture_tower(tiny_encoders, elsewhere).run([torch.zeros(32, 32, 3, dtype=torch.uint8)]).values()
    ]
    for encoder in (
        text_tower(tiny_encoders, elsewhere),
        text_tower(tiny_encoders.but(clip_text_kind="openai"), elsewhere),
        FirstTokenBert(elsewhere, tiny_encoders.bert, 128),
    ):
        given = encoder.network(*pad(encoder.network.tokenizer(TEXTS), CPU))
        outputs += [values for name, values in given.items() if name != "unknown"]  # Counted from the ids.
    assert [output.device.type for output in outputs] == ["meta"] * 7


@needs_int8
@given(st.integers(1, 40), st.sampled_from([2, 7, 24, 64, 768]), st.integers(1, 70), st.integers(0, 999))
def test_an_int8_layer_is_near_the_float_one_and_reads_each_row_alone(count, inputs, outputs, seed):
    torch.manual_seed(seed)
    weight, bias = torch.randn(outputs, inputs), torch.randn(outputs)
    rows = torch.randn(count, inputs) * 10 ** torch.randint(-2, 4, (count, 1)).float()
    layer = Int8Linear(weight, bias)
    error = (layer(rows) - torch.nn.functional.linear(rows, weight, bias)).abs()
    assert (error <= 0.06 * rows.norm(dim=1, keepdim=True) * weight.norm(dim=1) / inputs**0.5).all()
    assert_close(layer(rows[-1:]), layer(rows)[-1:])


@needs_int8
@pytest.mark.parametrize("sign", [1, -1])
def test_an_int8_layer_does_not_overflow_on_the_largest_values(sign):
    # The rotation turns these into weights and inputs that are all at their limit.
    spikes = (torch.arange(768) % 16 == 0).float()
    layer = Int8Linear(sign * spikes.repeat(64, 1), torch.zeros(64))
    assert_close(layer(spikes.repeat(48, 1)), torch.full((48, 64), sign * 48.0), rtol=0.02, atol=0)


@needs_int8
def test_an_int8_layer_keeps_zeros_and_passes_on_what_is_not_finite():
    rows = torch.tensor([0, torch.nan, torch.inf])[:, None].repeat(1, 32)
    zero, *broken = Int8Linear(torch.eye(32), torch.ones(32))(rows)
    assert_close(zero, torch.ones(32))
    assert not torch.stack(broken).isfinite().any()


@needs_int8
def test_an_int8_layer_never_falls_back_on_onednns_reference_kernel(capfd):
    layer = Int8Linear(torch.randn(3072, 768), torch.zeros(3072))
    with torch.backends.mkldnn.verbose(torch.backends.mkldnn.VERBOSE_ON):
        for count in (1, 16, 50, 400):
            layer(torch.randn(count, 768))
    kernels = re.findall(r",exec,cpu,matmul,([^,]+)", capfd.readouterr().out)
    assert len(kernels) == 4
    assert not [kernel for kernel in kernels if "ref" in kernel]


def test_scoring_imports_none_of_the_slow_libraries(model, tmp_path):
    script = "import sys, saan_cli.main as m; m.main(standalone_mode=False); print(*sys.modules)"
    posts = write(tmp_path / "posts.parquet", [{"text": "a", "image": png()}])
    command = [sys.executable, "-c", script, "score", posts, "--model", model, "--no-cache", "--quiet"]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    slow = {"open_clip", "timm", "torchvision", "transformers", "sklearn", "scipy.stats", "scipy.optimize"}
    assert not slow & set(imported)
