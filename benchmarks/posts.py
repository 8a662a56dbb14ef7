"""The benchmark data as encoded posts, for the benchmarks that train or score many times over."""

from functools import cached_property
from pathlib import Path

import numpy as np

from saan.config import Config, RunOptions
from saan.content.pictures.access import PictureAccess
from saan.datasets.loading import load_dataset
from saan.encoders.extraction import Views
from saan.encoders.features import EncodedPost
from saan.encoders.runtime import make_runtime
from saan.encoders.selection import model_features
from saan.inference.model import Model
from saan.inference.post_classifier import PostClassifier
from saan.metrics import auc
from saan.reading.labelled import read_labelled
from saan.reading.options import ReadOptions
from saan.training.data.encoding import ExampleEncoder
from saan.training.data.examples import Examples, picture_indices
from saan.training.data.ordinary import sample_feed


class BenchmarkPosts:
    """Features are those of training, in float precision."""

    def __init__(self, data: Path) -> None:
        self.data, self.runtime = data, make_runtime(RunOptions(), PictureAccess(), training=True)

    @cached_property
    def encoder(self) -> ExampleEncoder:
        return ExampleEncoder(model_features(Config(), self.runtime.hardware), self.runtime)

    def twitter(self, name: str, split: str = "test") -> Examples:
        return self.encoder.whole(getattr(load_dataset(name, self.data / "twitter"), split))

    def weibo(self, split: str, views: Views | None = None) -> Examples:
        posts = read_labelled(self.data / f"weibo-ced/{split}.parquet", ReadOptions())
        return self.encoder.whole(posts, views)

    def ordinary(self, name: str) -> list[EncodedPost]:
        feed = sample_feed(str(self.data / f"ordinary/{name}.parquet"), ReadOptions(), Config())
        return self.encoder.whole(feed).posts

    def p_fake(self, model: Model, posts: list[EncodedPost]) -> np.ndarray:
        return np.array([score.p_fake for score in PostClassifier(model, self.runtime).score_encoded(posts)])

    def feed_auc(self, model: Model, fakes: list[EncodedPost], harmless: list[EncodedPost]) -> float:
        """Each picture of the fakes weighs the same."""
        pictures, is_fake = picture_indices(fakes), np.arange(len(fakes) + len(harmless)) < len(fakes)
        weights = np.r_[1 / np.bincount(pictures)[pictures], np.ones(len(harmless))]
        return auc(is_fake, self.p_fake(model, fakes + harmless), weights) or 0


def labelled(posts: list[EncodedPost], label: str) -> list[EncodedPost]:
    return [post for post in posts if post.post.label == label]
