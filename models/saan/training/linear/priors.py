"""Directions in CLIP's space that need no training data, and so hold for any event."""

from collections.abc import Sequence

import numpy as np
import torch

from saan.config import Config, EncoderConfig
from saan.encoders.encoder import Output
from saan.encoders.pipeline import PostEncoder
from saan.encoders.runtime import Runtime
from saan.encoders.selection import text_tower
from saan.reading.posts import Post
from saan.training.linear import prompts


def suspect_direction(config: Config, runtime: Runtime) -> np.ndarray | None:
    """From documentary pictures to doctored ones."""
    if not (config.network.use_picture and config.network.use_clip):
        return None
    return _direction(prompts.DOCUMENTARY, prompts.DOCTORED, _for_pictures(config), runtime)


def news_directions(config: Config, runtime: Runtime) -> dict[str, np.ndarray]:
    """From the everyday to the news, for each of the linear path's blocks that the model has."""
    directions = {}
    if config.network.use_text:
        directions["clip_text"] = _direction(prompts.CHATTER, prompts.CLAIMS, config.encoders, runtime)
    if config.network.use_picture:
        directions["clip_image"] = _direction(
            prompts.SNAPSHOTS, prompts.NEWS_PICTURES, _for_pictures(config), runtime
        )
    return directions


def _for_pictures(config: Config) -> EncoderConfig:
    """The text tower that was trained with the picture tower describes pictures best."""
    return config.encoders.but(clip_text_kind="openai")


def _direction(
    start: Sequence[str], end: Sequence[str], config: EncoderConfig, runtime: Runtime
) -> np.ndarray:
    encoder = PostEncoder({"prompt": Output(text_tower(config, runtime.hardware), "embedding")}, runtime)
    texts = [post.text for chunk in encoder.encode(map(Post, (*start, *end))) for post in chunk]
    embeddings = torch.nn.functional.normalize(
        torch.stack([text.features["prompt"] for text in texts if text])
    )
    return (embeddings[len(start) :].mean(0) - embeddings[: len(start)].mean(0)).numpy()
