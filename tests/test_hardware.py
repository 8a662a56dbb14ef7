"""The choice of device and precision. Cards are stood in for, so these run on any machine."""

from functools import cache

import pytest
import torch

from making import labelled_rows, record_of, saan
from saan import hardware
from saan.errors import SaanError
from saan.hardware import choose_hardware

NO_KERNELS = "CUDA error: no kernel image is available for execution on the device\nSearch for it."
OLD_DRIVER = "The NVIDIA driver on your system is too old (found version 12020). Please update it."


@pytest.fixture
def card(monkeypatch):
    """Makes torch see one card, on which a first tensor raises the error given."""
    ones = torch.ones

    def install(error=None, capability=(9, 0)):
        def on_card(*size, device=None, **options):
            if error and device and torch.device(device).type == "cuda":
                raise error
            return ones(*size, **options)

        monkeypatch.setattr(torch, "ones", on_card)
        monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: True)
        monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
        monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: capability)

    hardware._best_device.cache_clear()
    yield install
    hardware._best_device.cache_clear()


@pytest.mark.parametrize(
    ("features", "onednn", "scoring", "training"),
    [
        (["sse4_2"], True, "fp32", "fp32"),
        (["avx2"], True, "int8", "fp32"),
        (["avx2", "avx512_vnni", "avx512_bf16"], True, "int8", "bf16"),
        (["neon"], True, "fp32", "fp32"),
        (["neon", "bf16"], True, "bf16", "bf16"),
        (["neon", "bf16"], False, "fp32", "fp32"),
    ],
)
def test_precision_follows_the_processor(monkeypatch, features, onednn, scoring, training):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: dict.fromkeys(features, True))
    monkeypatch.setattr(torch.backends.mkldnn, "is_available", lambda: onednn)
    monkeypatch.setattr(hardware, "_int8_works", lambda: True)
    assert choose_hardware("cpu").precision == scoring
    assert choose_hardware("cpu", training=True).precision == training
    assert choose_hardware("cpu", "int8", training=True).precision == training
    if scoring != "int8":
        with pytest.raises(SaanError, match="x86"):
            choose_hardware("cpu", "int8")


def without_the_operation(*arguments, **options):
    raise AttributeError("'_OpNamespace' 'onednn' object has no attribute 'qlinear_pointwise'")


def changed(**settings):
    """The operation as a later torch might have it, which runs but reads its arguments otherwise."""
    operation = torch.ops.onednn.qlinear_pointwise.default
    return lambda rows, **options: operation(rows, **options | settings)


@pytest.mark.skipif(not torch.cpu.get_capabilities().get("avx2"), reason="int8 needs AVX2")
@pytest.mark.parametrize(
    ("make_operation", "reason"),
    [
        (lambda: without_the_operation, "no attribute"),
        (lambda: changed(x_zero_point=120), "wrong result"),
        (lambda: changed(x_scale=float("nan")), "wrong result"),
    ],
    ids=["gone", "shifted", "not a number"],
)
def test_a_scan_runs_in_floats_where_int8_is_broken(score, monkeypatch, tmp_path, make_operation, reason):
    assert choose_hardware("cpu").precision == "int8"
    monkeypatch.setattr(torch.ops.onednn.qlinear_pointwise, "default", make_operation())
    monkeypatch.setattr(hardware, "_int8_works", cache(hardware._int8_works.__wrapped__))
    rows = labelled_rows(4)
    scored = score(rows, "--no-stories")
    precision = record_of(tmp_path / "out.parquet")["precision"]
    assert precision in ("fp32", "bf16")
    assert scored == score(rows, "--no-stories", "--precision", precision)
    assert reason in " ".join(score(rows, "--precision", "int8", code=1).split())


@pytest.mark.parametrize(("device", "precision"), [("mps", "auto"), ("cpu", "int4")])
def test_an_unknown_device_or_precision_is_refused(device, precision):
    with pytest.raises(SaanError, match="Unknown"):
        choose_hardware(device, precision)


def test_a_containers_core_limit_holds(monkeypatch):
    monkeypatch.setattr(hardware.joblib, "cpu_count", lambda: 1)
    with hardware.torch_threads(2):
        assert choose_hardware("cpu").cores == torch.get_num_threads() == 1


@pytest.mark.parametrize(
    ("error", "reason", "remedy"),
    [
        (torch.AcceleratorError(NO_KERNELS), "no kernel image", "CUDA 12.6"),
        (RuntimeError(OLD_DRIVER), "too old", "CUDA 12.6"),
        (torch.OutOfMemoryError("CUDA out of memory."), "out of memory", "Free the card"),
    ],
)
def test_a_card_that_cannot_run_is_named_with_its_remedy(card, score, error, reason, remedy):
    card(error)
    refusal = score([{"text": "a"}], "--device", "cuda", code=1)
    assert reason in refusal
    assert remedy in " ".join(refusal.split())


def test_auto_says_once_why_it_leaves_a_card_unused(card, capsys):
    card(RuntimeError(OLD_DRIVER))
    assert [choose_hardware().device.type for _ in range(2)] == ["cpu", "cpu"]
    [line] = capsys.readouterr().err.splitlines()
    assert line.startswith("Running on the CPU.")
    assert "too old" in line


@pytest.mark.parametrize(("capability", "precision"), [((7, 5), "fp16"), ((9, 0), "bf16")])
def test_a_card_runs_without_tf32_and_cudnns_attention(card, capability, precision):
    card(capability=capability)
    torch.backends.cudnn.allow_tf32 = True
    torch.backends.cuda.enable_cudnn_sdp(True)
    chosen = choose_hardware()
    assert (chosen.device.type, chosen.precision) == ("cuda", precision)
    assert not torch.backends.cudnn.allow_tf32
    assert not torch.backends.cuda.cudnn_sdp_enabled()
    with pytest.raises(SaanError, match="not present"):
        choose_hardware("cuda:1")


@pytest.mark.parametrize("device", ["cpu", "cuda"])
@pytest.mark.slow
def test_check_device_covers_scoring_and_both_presets(model, device):
    options = ("check-device", "--device", device, "--model", model)
    if device == "cuda" and not torch.cuda.is_available():
        assert "not present" in saan(*options, code=1)
    else:
        printed = saan(*options)
        assert printed.count("yes") == 4
        assert "paper preset" in printed
