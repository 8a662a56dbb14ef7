"""What a model keeps of its training posts, so that later training can rehearse them.

It is a mixture of Gaussians over the two CLIP embeddings: the centres of clusters, and the directions in
which posts lie around them. It holds no post.
"""

import warnings
from collections.abc import Mapping

import numpy as np
import torch
from sklearn.cluster import KMeans
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd
from torch import Tensor

from saan.inference.model import with_prefix
from saan.training.linear.embedded import Embedded

_MOST_CLUSTERS, _MOST_DIRECTIONS = 48, 160
_POSTS_FOR_A_CLUSTER = 20
_REHEARSED_POSTS = 2000


def memorise(kind: str, posts: Embedded, seed: int) -> dict[str, Tensor]:
    """`kind` is "claims" or "ordinary". Too few posts to hide among are not kept."""
    if len(posts) < _POSTS_FOR_A_CLUSTER:
        return {}
    posts = posts.completed(np.random.default_rng(seed)).weighing(1)
    points = np.hstack([posts.text, posts.picture])
    with warnings.catch_warnings(action="ignore"):  # About fewer distinct points than clusters.
        count = min(_MOST_CLUSTERS, len(posts) // _POSTS_FOR_A_CLUSTER)
        labels = KMeans(count, n_init=1, random_state=seed).fit_predict(points, sample_weight=posts.weights)
    labels = _without_small_clusters(labels, points)
    shares = np.bincount(labels, posts.weights)
    centres = np.stack(
        [np.average(points[labels == n], 0, posts.weights[labels == n]) for n in range(len(shares))]
    )
    residuals = (points - centres[labels]) * np.sqrt(posts.weights)[:, None]
    _, lengths, directions = randomized_svd(
        residuals, min(_MOST_DIRECTIONS, len(posts) // 5), random_state=seed
    )
    spread = directions * lengths[:, None]
    noise = np.sqrt(((residuals**2).sum(0) - (spread**2).sum(0)).clip(0))
    kept = {"centres": centres, "shares": shares, "spread": spread, "noise": noise}
    return {f"{kind}.{name}": torch.from_numpy(values).half() for name, values in kept.items()}


def rehearse(kind: str, memory: Mapping[str, Tensor], random: np.random.Generator) -> Embedded | None:
    """Made-up posts like those that were memorised."""
    if not (mixture := {name: v.double().numpy() for name, v in with_prefix(memory, f"{kind}.").items()}):
        return None
    centres = mixture["centres"][
        random.choice(len(mixture["shares"]), _REHEARSED_POSTS, p=mixture["shares"] / mixture["shares"].sum())
    ]
    points = centres + random.standard_normal((len(centres), len(mixture["spread"]))) @ mixture["spread"]
    points += random.standard_normal(points.shape) * mixture["noise"]
    text, picture = (
        normalize(part).astype(np.float32) for part in np.hsplit(points * mixture["centres"].any(0), 2)
    )
    return Embedded(text, picture, np.ones(len(points)))


def _without_small_clusters(labels: np.ndarray, points: np.ndarray) -> np.ndarray:
    """The centre of a few posts would give them away, so those join the nearest larger cluster."""
    large = np.flatnonzero(np.bincount(labels) >= _POSTS_FOR_A_CLUSTER // 4)
    centres = np.stack([points[labels == number].mean(0) for number in large])
    nearest = (points @ centres.T - (centres**2).sum(1) / 2).argmax(1)
    return np.where(np.isin(labels, large), np.searchsorted(large, labels), nearest)
