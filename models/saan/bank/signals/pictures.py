"""Finding a picture in a bank. CLIP shortlists, and each candidate is then laid over the picture."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image

from saan.bank.store import Bank, KnownPicture
from saan.config import Backbone
from saan.content.keys import picture_key
from saan.content.pictures.alignment import Alignment, Landmarks, align
from saan.content.pictures.decoding import as_jpeg, decode_picture
from saan.content.pictures.fingerprints import are_copies, as_levels, fingerprint
from saan.content.pictures.overlay import shared_detail
from saan.encoders.clip_image import ClipImage
from saan.encoders.encoder import Output
from saan.encoders.features import Encoded
from saan.encoders.miniatures import GREY_SIDE, GreyCopy, grey
from saan.errors import RowError, SaanError
from saan.hardware import Hardware
from saan.index.vectors import from_stored, highest, unit

DEFAULT_THRESHOLD = 0.8
# Pictures that score within this of each other are taken for files of one picture.
AS_GOOD = 0.02
_STORED_SIDE = 448
_STORED_LANDMARKS = 250
# A post's picture may show much besides the known one.
_SEEN_LANDMARKS = 400
_SHORTLIST = 8
_LONG_SHORTLIST = 48
_OVERLAID = 3
# CLIP hardly notices a mirror, so a mirrored copy is near the top.
_TRIED_MIRRORED = 3
_LEAST_COSINE = 0.5
# From here a picture is also tried edge to edge, since a smooth one has no corners.
_NEAR_COSINE = 0.9
_PICTURES_FOR_WHITENING = 4000


class Copy(NamedTuple):
    """A known picture that a post's picture shows."""

    hash: str
    score: float


def clip_feature(clip: Backbone, hardware: Hardware) -> dict[str, Output]:
    """A model with the same tower shares its pass."""
    return {"bank_embedding": Output(ClipImage(hardware, clip), "embedding")}


def known_picture(data: bytes) -> KnownPicture:
    jpeg = as_jpeg(decode_picture(data, _STORED_SIDE), 80)
    pixels = grey(decode_picture(jpeg, GREY_SIDE))
    plain, mirrored = (_landmarks(pixels, mirrored).to_bytes() for mirrored in (False, True))
    return KnownPicture(picture_key(data).hex(), jpeg, plain, mirrored)


def is_plain_copy(picture: KnownPicture, of: bytes) -> bool:
    """Whether it differs from the picture with this fingerprint in size and compression only."""
    return bool(are_copies(as_levels(fingerprint(_decoded(picture))), as_levels(of)))


def are_one_picture(first: KnownPicture, second: KnownPicture) -> bool:
    """Whether they are the same from edge to edge, however coarse one of them is."""
    other = _decoded(second)
    return (
        is_plain_copy(first, fingerprint(other))
        or _edge_to_edge(grey(_decoded(first)), grey(other)) >= 1 - AS_GOOD
    )


class KnownPictures:
    def __init__(self, bank: Bank, hardware: Hardware, threshold: float | None = None) -> None:
        self._bank, self._threshold = bank, threshold or DEFAULT_THRESHOLD
        stored = bank.picture_embeddings()
        self._hashes = [picture for picture, _ in stored]
        self.wanted: dict[str, Output] = {}
        if not stored:
            return
        cv2.setNumThreads(1)  # The encoders have the cores.
        self.wanted = clip_feature(bank.clip, hardware) | {"bank_grey": Output(GreyCopy(hardware), "pixels")}
        self._embeddings = from_stored([embedding for _, embedding in stored])
        self._centre, self._whitening = _whitening(self._embeddings)
        self._whitened = unit((self._embeddings - self._centre) @ self._whitening)

    def find(self, pictures: Sequence[Encoded]) -> list[list[Copy]]:
        """For each picture, the known ones that reach the threshold, the best first."""
        if not (pictures and self._hashes):
            return [[] for _ in pictures]
        embeddings = unit(np.stack([picture.features["bank_embedding"].numpy() for picture in pictures]))
        likeness = (embeddings - self._centre) @ self._whitening @ self._whitened.T
        try:
            return [
                self._copies(picture, embedding, highest(row, _LONG_SHORTLIST))
                for picture, embedding, row in zip(pictures, embeddings, likeness, strict=True)
            ]
        except RowError as error:
            raise SaanError(f"The bank {self._bank.folder} is damaged: a stored {error}.") from error

    def _copies(self, picture: Encoded, embedding: np.ndarray, shortlist: np.ndarray) -> list[Copy]:
        own_hash, cosines = picture.key.hex(), self._embeddings[shortlist] @ embedding
        others = {
            self._hashes[place]: cosine
            for place, cosine in zip(shortlist, cosines, strict=True)
            if cosine >= _LEAST_COSINE and self._hashes[place] != own_hash
        }
        copies = self._search(picture.features["bank_grey"].numpy(), others) if others else []
        copies.sort(key=lambda copy: -copy.score)
        return [Copy(own_hash, 1.0), *copies] if self._bank.picture(own_hash) else copies

    def _search(self, seen: np.ndarray, cosines: dict[str, float]) -> list[Copy]:
        """`cosines` has the shortlist, in its order."""
        landmarks, names = Landmarks.find(seen, _SEEN_LANDMARKS), list(cosines)
        counts = {False: _SHORTLIST, True: _TRIED_MIRRORED}
        poses = [pose for mirrored, n in counts.items() for pose in self._poses(names[:n], mirrored)]
        aligned = _best_aligned(poses, landmarks)
        copies = self._passing(_overlaid(aligned, seen))
        if aligned and not copies:
            # It has a known layout, and CLIP ranks the screenshots of one layout poorly.
            mirrored = aligned[0][0].mirrored
            further = self._poses(names[counts[mirrored] :], mirrored)
            copies = self._passing(_overlaid(_best_aligned(further, landmarks), seen))
        if not copies and cosines[names[0]] >= _NEAR_COSINE:
            nearest = [pose for pose in poses if pose.picture.hash == names[0]]
            copies = self._passing(Copy(names[0], _edge_to_edge(pose.pixels, seen)) for pose in nearest)
        return copies

    def _poses(self, names: Sequence[str], mirrored: bool) -> list["_Pose"]:
        """Less those that were removed since the scan began."""
        return [_Pose(picture, mirrored) for picture in map(self._bank.picture, names) if picture]

    def _passing(self, copies: Iterable[Copy]) -> list[Copy]:
        return [copy for copy in copies if copy.score >= self._threshold]


@dataclass(frozen=True)
class _Pose:
    """A known picture, plain or mirrored. Its JPEG is decoded only if its landmarks agree."""

    picture: KnownPicture
    mirrored: bool

    @cached_property
    def pixels(self) -> np.ndarray:
        return _turned(grey(_decoded(self.picture)), self.mirrored)

    @property
    def landmarks(self) -> Landmarks:
        stored = self.picture.mirrored_landmarks if self.mirrored else self.picture.landmarks
        return _landmarks(self.pixels) if stored is None else Landmarks.from_bytes(stored)


def _best_aligned(poses: Sequence[_Pose], seen: Landmarks) -> list[tuple[_Pose, Alignment]]:
    aligned = [(pose, alignment) for pose in poses if (alignment := align(pose.landmarks, seen))]
    return sorted(aligned, key=lambda pair: -pair[1].corners)[:_OVERLAID]


def _overlaid(aligned: Sequence[tuple[_Pose, Alignment]], seen: np.ndarray) -> Iterator[Copy]:
    for pose, alignment in aligned:
        yield Copy(pose.picture.hash, shared_detail(pose.pixels, seen, alignment.transform))


def _edge_to_edge(known: np.ndarray, seen: np.ndarray) -> float:
    down, across = np.divide(seen.shape, known.shape)
    return shared_detail(known, seen, np.array([[across, 0, 0], [0, down, 0]]))


def _decoded(picture: KnownPicture) -> Image.Image:
    return decode_picture(picture.jpeg, GREY_SIDE)


def _turned(pixels: np.ndarray, mirrored: bool) -> np.ndarray:
    return pixels[:, ::-1].copy() if mirrored else pixels


def _landmarks(pixels: np.ndarray, mirrored: bool = False) -> Landmarks:
    return Landmarks.find(_turned(pixels, mirrored), _STORED_LANDMARKS)


def _whitening(embeddings: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Damps what many known pictures share, such as being a screenshot, so that the rest ranks them."""
    sample = embeddings[:: 1 + len(embeddings) // _PICTURES_FOR_WHITENING]
    centre = sample.mean(0)
    variances, axes = np.linalg.eigh((sample - centre).T @ (sample - centre) / len(sample))
    return centre, axes / np.sqrt(np.abs(variances) + 2 * variances.mean() + 1e-6)
