"""Which posts validate which, and how much each post weighs."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.special import logit
from sklearn.cluster import KMeans
from sklearn.model_selection import StratifiedGroupKFold, train_test_split
from sklearn.preprocessing import normalize

from saan.config import TrainingConfig
from saan.encoders.features import EncodedPost
from saan.training.data.examples import Examples, picture_indices

_FOUND_EVENTS = 10
FEWEST_TO_CALIBRATE = 8

# Pairs of rows to fit on and rows to predict.
Splits = list[tuple[np.ndarray, np.ndarray]]


@dataclass(frozen=True)
class Plan:
    """Arrays have one value for each of `posts`: the training posts, then a validation file's."""

    posts: list[EncodedPost]
    is_fake: np.ndarray
    weights: np.ndarray
    balanced_weights: np.ndarray
    training_rows: np.ndarray
    splits: Splits
    # `splits` itself, unless an event holds most of the posts: then folds that divide it by picture.
    even_splits: Splits
    validated_on: str
    prevalence: float

    @property
    def held_out_rows(self) -> np.ndarray:
        return np.sort(np.concatenate([held_out for _, held_out in self.splits]))

    @property
    def divides_an_event(self) -> bool:
        return self.even_splits is not self.splits

    def has(self, status: str) -> np.ndarray:
        """Which posts have everything that a post of this status has."""
        return np.array([post.status in (status, "ok") for post in self.posts])

    def weighting(self, *, balanced: bool) -> tuple[np.ndarray, float]:
        """Weights to train with, and the log odds of fake that they imply before any evidence."""
        return (self.balanced_weights, 0.0) if balanced else (self.weights, logit(self.prevalence))

    def loss(self, evidence: np.ndarray, rows: np.ndarray, *, balanced: bool = False) -> float:
        """Cross-entropy on these rows, which judges every choice. A validation file is never balanced."""
        weights, prior = self.weighting(balanced=balanced and len(self.splits) > 1)
        return float(np.average(self.losses(evidence, prior)[rows], weights=weights[rows]))

    def spread(self, evidence: np.ndarray) -> float:
        """How far held-out evidence varies within a split. Between splits, base rates alone would differ."""
        return max(float(evidence[held_out].std()) for _, held_out in self.splits)

    def losses(self, evidence: np.ndarray, prior: float | None = None) -> np.ndarray:
        logits = evidence + (logit(self.prevalence) if prior is None else prior)
        return np.logaddexp(0, logits) - self.is_fake * logits


def make_plan(training: Examples, validation: Examples | None, config: TrainingConfig) -> Plan:
    parts = [training, validation] if validation else [training]
    posts = [post for part in parts for post in part.posts]
    is_fake = np.concatenate([part.is_fake for part in parts])
    weights = np.concatenate(
        [repost_weights(p.posts) if config.reweight else np.ones(len(p.posts)) for p in parts]
    )
    rows = np.arange(len(training.posts))
    events, groupings = find_groupings(training.posts, config.seed)
    balanced = weights.copy()
    balanced[rows] = balance_within_events(weights[rows], is_fake[rows], events)
    if validation:
        splits, validated_on = [(rows, np.arange(len(rows), len(posts)))], validation.name
    elif config.validation_share:
        splits, validated_on = random_split(training.is_fake, config.validation_share, config.seed)
    else:
        splits, validated_on = folds(training.is_fake, groupings, config.folds)
    strictest = next(iter(groupings.values()))
    even_splits = splits
    if len(splits) > 1 and (is_divided := np.bincount(strictest)[strictest] > len(rows) / 2).any():
        divided = np.where(is_divided, groupings["pictures"], -1 - strictest)
        even_splits, _ = folds(training.is_fake, {"divided events": divided} | groupings, config.folds)
    fitted = rows if len(splits) > 1 else splits[0][0]
    prevalence = float(np.average(is_fake[fitted], weights=weights[fitted]))
    return Plan(posts, is_fake, weights, balanced, fitted, splits, even_splits, validated_on, prevalence)


def repost_weights(posts: Sequence[EncodedPost]) -> np.ndarray:
    pictures = picture_indices(posts)
    return np.bincount(pictures)[pictures] ** -0.5


def balance_within_events(weights: np.ndarray, is_fake: np.ndarray, events: np.ndarray) -> np.ndarray:
    """Weights under which an event says next to nothing about the label."""
    # Smoothed, so that an event of one class keeps a little weight.
    fake_share = ((np.bincount(events, weights * is_fake) + 1) / (np.bincount(events, weights) + 2))[events]
    return weights * np.where(is_fake, 1 - fake_share, fake_share)


def find_groupings(posts: Sequence[EncodedPost], seed: int) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """Each post's event; and ways to keep related posts together, the strictest first."""
    # A post with several pictures is here once for each.
    whole_posts = _numbered([id(post.post) for post in posts])
    pictures = _linked(picture_indices(posts), whole_posts)
    topics = _find_topics(posts, pictures, seed)
    groupings = {"found events": topics, "pictures": pictures, "posts": np.arange(len(posts))}
    if len({post.post.event for post in posts} - {None}) < 2:
        return topics, groupings
    events = _numbered([post.post.event or int(topic) for post, topic in zip(posts, topics, strict=True)])
    return events, {"events": _linked(events, pictures)} | groupings


def _numbered(names: Sequence[object]) -> np.ndarray:
    numbers: dict[object, int] = {}
    return np.array([numbers.setdefault(name, len(numbers)) for name in names])


def _linked(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The smallest groups that divide no group of either kind."""
    size = first.max() + second.max() + 2
    links = coo_array((np.ones(len(first)), (first, second + first.max() + 1)), (size, size))
    return connected_components(links, directed=False)[1][first]


def _find_topics(posts: Sequence[EncodedPost], groups: np.ndarray, seed: int) -> np.ndarray:
    """Clusters of what the posts say. Posts that share a picture stay together."""
    vectors = [_topic_vector(post) for post in posts]
    padded = normalize(torch.nn.utils.rnn.pad_sequence(vectors, batch_first=True).numpy())
    if groups.max() < 2 * _FOUND_EVENTS:  # So few pictures are decoration, not subjects.
        groups = np.arange(len(posts))
    centres = np.zeros((groups.max() + 1, padded.shape[1]))
    np.add.at(centres, groups, padded)
    with warnings.catch_warnings(action="ignore"):  # About fewer distinct points than clusters.
        clusters = KMeans(min(_FOUND_EVENTS, len(centres)), n_init=3, random_state=seed)
        return clusters.fit_predict(normalize(centres))[groups]


def _topic_vector(post: EncodedPost) -> torch.Tensor:
    part = post.text or post.picture
    assert part
    # While CLIP is being trained, features hold its inputs and not an embedding.
    embedding = part.features.get("clip_text", part.features.get("clip_image"))
    if embedding is not None and embedding.is_floating_point():
        return embedding
    return part.features["tokens" if post.text else "regions"].float().mean(0)


def folds(is_fake: np.ndarray, groupings: dict[str, np.ndarray], most: int) -> tuple[Splits, str]:
    for name, groups in groupings.items():
        count = min(most, len(set(groups)), int(np.bincount(is_fake).min()))
        if count > 1:
            found = [f for f in StratifiedGroupKFold(count).split(groups, is_fake, groups) if len(f[1])]
            if all(len(set(is_fake[fitted])) == 2 for fitted, _ in found):
                return found, f"{len(found)} folds of whole {name}"
    raise AssertionError("folds of single posts always hold both classes")


def random_split(is_fake: np.ndarray, share: float, seed: int) -> tuple[Splits, str]:
    """The held-out posts resemble the others: they share their events, and many of their pictures."""
    count = max(round(share * len(is_fake)), FEWEST_TO_CALIBRATE)
    parts = train_test_split(np.arange(len(is_fake)), test_size=count, stratify=is_fake, random_state=seed)
    return [(np.sort(parts[0]), np.sort(parts[1]))], f"{count:,} posts held out at random"
