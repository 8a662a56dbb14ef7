"""Whether a device computes what the CPU computes in full precision."""

import io
from dataclasses import dataclass
from typing import get_args

import numpy as np
import torch
from more_itertools import flatten
from PIL import Image, ImageOps
from torch import Tensor

from saan.choices import Preset
from saan.config import Config, preset_config
from saan.encoders.pipeline import PostEncoder
from saan.encoders.runtime import Runtime
from saan.encoders.selection import channels_of, model_features
from saan.hardware import Hardware, choose_hardware
from saan.inference.model import Model
from saan.inference.post_classifier import PostClassifier
from saan.reading.posts import Post
from saan.training.network.loop import Trainee, train_epoch

_POSTS = 16


@dataclass(frozen=True)
class Comparison:
    name: str
    difference: float
    limit: float

    @property
    def passed(self) -> bool:
        return self.difference <= self.limit


def compare_with_cpu(model: Model, device: str, precision: str) -> tuple[str, list[Comparison]]:
    tested, reference = choose_hardware(device, precision), choose_hardware("cpu", "fp32")
    posts = _made_up_posts()
    scores, expected_scores = (_scores(model, posts, hardware) for hardware in (tested, reference))
    exact = tested.precision == "fp32"
    checks = [
        Comparison("p_fake, mean", float((scores - expected_scores).abs().mean()), 0.001 if exact else 0.02),
        Comparison(
            "p_fake, largest", float((scores - expected_scores).abs().max()), 0.005 if exact else 0.06
        ),
    ]
    trained_on = choose_hardware(device, precision, training=True)
    limit = 0.02 if trained_on.precision == "fp32" else 0.2
    for preset in get_args(Preset):
        config = _config_for_step(model, preset)
        step, expected = (_gradient(config, posts, hardware) for hardware in (trained_on, reference))
        checks.append(
            Comparison(f"Gradient, {preset} preset", float((step - expected).norm() / expected.norm()), limit)
        )
    return f"{tested.name}, {tested.precision}", checks


def _made_up_posts() -> list[Post]:
    posts = []
    for number in range(_POSTS):
        shape = Image.effect_mandelbrot((320, 240), (-2 + number / 12, -1, 0.8, 1 - number / 24), 40)
        file = io.BytesIO()
        ImageOps.colorize(shape, (number * 12, 40, 90), "gold").save(file, "JPEG")
        text = f"Crowds watch storm {number} " + "move over the harbour " * (number % 5)
        # One post lacks its text, and one its picture.
        pictures = () if number == 1 else (file.getvalue(),)
        posts.append(Post(text if number else None, pictures, label="fake" if number % 4 else "real"))
    return posts


def _scores(model: Model, posts: list[Post], hardware: Hardware) -> Tensor:
    chunks = PostClassifier(model, Runtime(hardware)).score(posts)
    return torch.tensor(
        [torch.nan if score.error else score.p_fake or 0 for chunk in chunks for _, score in chunk]
    )


def _config_for_step(model: Model, preset: Preset) -> Config:
    """The preset's network on the model's own encoders, so that nothing more is downloaded."""
    # Devices draw different random numbers. Only those that hide a post's text or picture come from the CPU.
    config = preset_config(preset).changing(
        network={"dropout": 0}, training={"modality_dropout": 0.15, "batch_size": _POSTS}
    )
    return config.but(encoders=model.settings.config.encoders)


def _gradient(config: Config, posts: list[Post], hardware: Hardware) -> Tensor:
    wanted = model_features(config, hardware)
    encoded = list(flatten(PostEncoder(wanted, Runtime(hardware)).encode(posts)))
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        trainee = Trainee(config, channels_of(wanted), hardware)
        # A new network's last layer is zero, and would pass no gradient back.
        last = trainee.network.classifier[-1].get_parameter("weight")
        last.data.copy_(torch.randn(last.shape) / last.numel() ** 0.5)
        optimiser = torch.optim.SGD(trainee.parameters())
        train_epoch(trainee, optimiser, encoded, np.ones(len(encoded)), 0, config.training, lambda _: None)
    return torch.cat([p.grad.flatten().cpu() for p in trainee.parameters() if p.grad is not None])
