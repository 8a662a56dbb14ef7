"""The worker processes that feed a GPU. Here they feed the CPU, which they otherwise never do."""

import subprocess
import sys
from contextlib import suppress
from dataclasses import replace

import psutil
import pytest
import torch

from making import png
from saan.bank.signals.pdq import PdqEncoder
from saan.config import Config
from saan.encoders import pipeline
from saan.encoders.distinct import DistinctInputs
from saan.encoders.encoder import Output
from saan.encoders.miniatures import Fingerprint
from saan.encoders.pipeline import PostEncoder
from saan.encoders.plan import WorkPlan
from saan.encoders.runtime import Runtime
from saan.encoders.selection import model_features
from saan.encoders.workers import Workers
from saan.errors import SaanError
from saan.hardware import choose_hardware
from saan.reading.posts import Post


def test_workers_give_the_same_features_and_errors_and_share_the_cache(tiny_encoders, tmp_path, monkeypatch):
    monkeypatch.setenv("SAAN_CACHE_DIR", str(tmp_path))
    hardware = replace(choose_hardware("cpu", "fp32"), cores=1)
    wanted = model_features(Config(encoders=tiny_encoders), hardware)
    wanted["small"] = Output(Fingerprint(hardware, 32), "pixels")
    wanted["pdq"] = Output(PdqEncoder(hardware), "pixels")
    pictures = [*map(png, range(50)), png()[:60], b"<html>"]
    posts = [Post(f"storm {n % 70}", (pictures[n % len(pictures)],)) for n in range(150)]

    def encoded(cache_gib):
        encoder = PostEncoder(wanted, Runtime(hardware, cache_gib=cache_gib))
        done = [post for chunk in encoder.encode(posts) for post in chunk]
        features = [[part.features for part in (post.text, *post.pictures)] for post in done]
        return features, [str(post.post.error) for post in done], set(psutil.Process().children())

    expected, errors, before = encoded(0)
    monkeypatch.setattr(pipeline, "plan_for", lambda _: WorkPlan.for_gpu(hardware))
    for _ in ("empty cache", "full cache"):
        features, found_errors, children = encoded(1)
        torch.testing.assert_close(features, expected, atol=2e-3, rtol=0)
        assert found_errors == errors
        assert children - before
        monkeypatch.setattr(DistinctInputs, "_encode", None)


def test_a_workers_error_is_raised_and_a_lost_worker_is_replaced():
    workers, before = Workers(1), set(psutil.Process().children())
    with pytest.raises(TypeError):
        workers.run(sum, list("abcdefgh"))
    assert workers.run(sum, range(9)) == 36
    [worker] = set(psutil.Process().children()) - before
    worker.kill()
    with pytest.raises(SaanError, match="status -9"):
        workers.run(sum, range(9))
    assert workers.run(sum, range(9)) == 36


def test_workers_need_no_torch_and_end_with_a_killed_parent():
    script = """
import os, sys, psutil
from saan.encoders import disk_cache, preparing, workers
from saan.content.pictures import fingerprints, pdq
pool = workers.Workers(1)
pool.run(sum, range(9))
print("torch" in sys.modules, psutil.Process().children()[0].pid, flush=True)
os._exit(0)
"""
    has_torch, worker = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert has_torch == "False"
    with suppress(psutil.NoSuchProcess):
        psutil.Process(int(worker)).wait(30)
