"""An edited copy of a known picture. CLIP shortlists, and each candidate is then laid over the picture."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import cv2
import numpy as np

from saan.bank import parts
from saan.bank.parts import Part
from saan.bank.signals.signal import Description, Hit, Signal
from saan.bank.store import Bank, Item
from saan.bank.stored_pictures import decoded
from saan.content.pictures.alignment import Alignment, Landmarks, align
from saan.content.pictures.overlay import edge_to_edge, shared_detail
from saan.content.video.motion import moved_towards
from saan.encoders.clip_image import ClipImage
from saan.encoders.encoder import Output
from saan.encoders.features import EncodedPost
from saan.encoders.miniatures import GreyCopy
from saan.encoders.preparing import grey
from saan.index import vectors
from saan.index.shards import Shard

DEFAULT_THRESHOLD = 0.8
_STORED_LANDMARKS = 250
# A post's picture may show much besides the known one.
_SEEN_LANDMARKS = 400
_SHORTLIST = 8
# A heavily edited copy has a low cosine and is still among the first few. Further down, a copy is one
# of several that resemble the picture by one of these cosines, whitened or plain.
_ALWAYS_TRIED = 3
_RESEMBLING_WHITENED, _RESEMBLING = 0.3, 0.75
_LONG_SHORTLIST = 48
_OVERLAID = 3
# CLIP hardly notices a mirror, so a mirrored copy is near the top.
_TRIED_MIRRORED = 3
_LEAST_COSINE = 0.5
# From here a picture is also tried edge to edge, since a smooth one has no corners.
_NEAR_COSINE = 0.9
_SURE = 0.9
_PICTURES_FOR_WHITENING = 4000

cv2.setNumThreads(1)  # The encoders have the cores.


class Pictures(Signal):
    name = "picture"

    @property
    def needs(self) -> dict[str, Output]:
        """A model with the same tower shares its pass."""
        return {
            "bank_embedding": Output(ClipImage(self.hardware, self.bank.clip), "embedding"),
            "bank_grey": Output(GreyCopy(self.hardware), "pixels"),
        }

    def parts(self, post: EncodedPost) -> list[Part]:
        return parts.pictures(post)

    def describe(self, part: Part) -> Description:
        pixels = part.features["bank_grey"].numpy()
        plain, mirrored = (
            Landmarks.find(_turned(pixels, turn), _STORED_LANDMARKS).to_bytes() for turn in (False, True)
        )
        return Description(vectors.to_stored(_embedding(part)), len(plain).to_bytes(4) + plain + mirrored)

    def index(self, indexed: Sequence[bytes]) -> dict[str, np.ndarray]:
        """Whitening damps what many known pictures share, such as being a screenshot."""
        embeddings = vectors.from_stored(indexed)
        sample = embeddings[:: 1 + len(embeddings) // _PICTURES_FOR_WHITENING]
        centre = sample.mean(0)
        variances, axes = np.linalg.eigh((sample - centre).T @ (sample - centre) / len(sample))
        whitening = axes / np.sqrt(np.abs(variances) + 2 * variances.mean() + 1e-6)
        return {"centre": centre, "whitening": whitening} | vectors.quantised(
            (embeddings - centre) @ whitening
        )

    def shortlist(self, parts: Sequence[Part], shards: Sequence[Shard]) -> list[Sequence[int]]:
        embeddings = np.stack(list(map(_embedding, parts)))
        found = [
            [
                shard.numbers[rows]
                for rows in vectors.nearest(shard, _whitened(embeddings, shard), _LONG_SHORTLIST)
            ]
            for shard in shards
        ]
        if len(shards) == 1:
            return [numbers.tolist() for numbers in found[0]]
        largest = max(shards, key=len)
        return [
            self._reranked(np.concatenate(numbers), embedding, largest)
            for embedding, *numbers in zip(embeddings, *found, strict=True)
        ]

    def _reranked(self, numbers: np.ndarray, embedding: np.ndarray, shard: Shard) -> list[int]:
        """Each shard has its own whitening, so their candidates are compared in that of one."""
        whitened = _whitened(
            np.vstack([embedding, vectors.from_stored(self.bank.indexed(numbers.tolist()))]), shard
        )
        return numbers[vectors.highest(whitened[1:] @ whitened[0], _LONG_SHORTLIST)].tolist()

    def confirm(self, part: Part, items: Sequence[Item], shards: Sequence[Shard]) -> list[Hit]:
        embeddings = vectors.from_stored([item.indexed for item in items])
        cosines = embeddings @ _embedding(part)
        near = {
            item: cosine
            for item, cosine in zip(items, cosines, strict=True)
            if cosine >= _LEAST_COSINE and item.key != part.key
        }
        if not near:
            return []
        seen, candidates = part.features["bank_grey"].numpy(), list(near)
        landmarks = _seen_landmarks(seen.tobytes(), seen.shape)
        resembling = _count_resembling(_embedding(part), embeddings[:_SHORTLIST], max(shards, key=len))
        counts = {False: max(resembling, _ALWAYS_TRIED), True: _TRIED_MIRRORED}
        poses = [
            _Pose(self.bank, item, mirrored)
            for mirrored, count in counts.items()
            for item in candidates[:count]
        ]
        aligned = _best_aligned(poses, landmarks)
        hits = self._passing(_overlaid(aligned, seen))
        if aligned and not hits:
            # It has a known layout, and CLIP ranks the screenshots of one layout poorly.
            mirrored = aligned[0][0].mirrored
            further = [_Pose(self.bank, item, mirrored) for item in candidates[counts[mirrored] :]]
            hits = self._passing(_overlaid(_best_aligned(further, landmarks), seen))
        if not hits and near[nearest := candidates[0]] >= _NEAR_COSINE:
            both_ways = (pose.pixels for pose in poses if pose.item is nearest)
            hits = self._passing(Hit(nearest.number, edge_to_edge(pixels, seen)) for pixels in both_ways)
        return hits

    def _passing(self, hits: Iterable[Hit]) -> list[Hit]:
        return [hit for hit in hits if hit.score >= (self.thresholds.picture or DEFAULT_THRESHOLD)]


@dataclass(frozen=True)
class _Pose:
    """A known picture, plain or mirrored. Its JPEG is decoded only if its landmarks agree."""

    bank: Bank
    item: Item
    mirrored: bool

    @cached_property
    def pixels(self) -> np.ndarray:
        return _turned(grey(decoded(self.bank, self.item.key.hex())), self.mirrored)

    @property
    def landmarks(self) -> Landmarks:
        if not (both := self.bank.details(self.item.number)):  # Format 1 stored none.
            return Landmarks.find(self.pixels, _STORED_LANDMARKS)
        middle = 4 + int.from_bytes(both[:4])
        return Landmarks.from_bytes(both[middle:] if self.mirrored else both[4:middle])


@lru_cache(maxsize=1)
def _seen_landmarks(pixels: bytes, shape: tuple[int, ...]) -> Landmarks:
    """Remembered, since a picture is confirmed against fake and real entries in turn."""
    return Landmarks.find(np.frombuffer(pixels, np.uint8).reshape(shape), _SEEN_LANDMARKS)


def _count_resembling(seen: np.ndarray, shortlist: np.ndarray, shard: Shard) -> int:
    """Up to the last that does."""
    whitened = _whitened(np.vstack([seen, shortlist]), shard)
    resembles = (whitened[1:] @ whitened[0] >= _RESEMBLING_WHITENED) | (shortlist @ seen >= _RESEMBLING)
    return int(np.flatnonzero(resembles).max(initial=-1)) + 1


def _best_aligned(poses: Sequence[_Pose], seen: Landmarks) -> list[tuple[_Pose, Alignment]]:
    aligned = [(pose, alignment) for pose in poses if (alignment := align(pose.landmarks, seen))]
    return sorted(aligned, key=lambda pair: -pair[1].corners)[:_OVERLAID]


def _overlaid(aligned: Sequence[tuple[_Pose, Alignment]], seen: np.ndarray) -> Iterator[Hit]:
    for pose, alignment in aligned:
        score = shared_detail(pose.pixels, seen, alignment.transform)
        if score < _SURE and pose.bank.is_frame(pose.item.key.hex()):
            # A still mostly falls between two known frames, and the camera has moved.
            moved = moved_towards(pose.pixels, seen, alignment.transform)
            score = max(score, shared_detail(moved, seen, alignment.transform))
        yield Hit(pose.item.number, score)


def _embedding(picture: Part) -> np.ndarray:
    return vectors.unit(picture.features["bank_embedding"].numpy())


def _whitened(embeddings: np.ndarray, shard: Shard) -> np.ndarray:
    return vectors.unit((embeddings - shard["centre"]) @ shard["whitening"])


def _turned(pixels: np.ndarray, mirrored: bool) -> np.ndarray:
    return pixels[:, ::-1].copy() if mirrored else pixels
