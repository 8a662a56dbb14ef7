"""From where a post's pictures are to what each picture encoder needs: known features, or an input."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from math import ceil

from more_itertools import constrained_batches

from saan.content.keys import picture_key
from saan.content.pictures.access import PictureAccess
from saan.content.pictures.sources import load_picture
from saan.content.video.containers import has_frames
from saan.encoders.distinct import DistinctInputs, Known, Unseen
from saan.encoders.encoder import Encoder, PictureEncoder
from saan.encoders.extraction import Extractor, Views
from saan.encoders.features import Encoded
from saan.encoders.preparing import Preparation, prepare_all
from saan.encoders.workers import Workers
from saan.errors import RowError
from saan.limits import MAX_FRAMES
from saan.progress import StageTimer
from saan.reading.posts import PictureSource

_BYTES_DECODED_TOGETHER = 8 * 2**20
# Where no encoder reads pictures, one is decoded only to see that it is whole.
_CHECK_ONLY = Preparation(8, bool)

_Inputs = dict[Encoder, Known | Unseen]


@dataclass(frozen=True)
class PictureFile:
    # Still without features.
    place: Encoded | RowError
    # Of the picture, or its frames, and their views.
    inputs: Mapping[bytes, _Inputs]


@dataclass(frozen=True)
class _Loaded:
    place: Encoded | RowError
    stills: Mapping[bytes, bytes]

    def size(self) -> int:
        return sum(map(len, self.stills.values()))


class PictureReader:
    """Any thread may call it."""

    def __init__(
        self,
        distinct: Mapping[Encoder, DistinctInputs],
        extractor: Extractor,
        access: PictureAccess,
        workers: Workers,
        timer: StageTimer,
    ) -> None:
        self._distinct = {
            encoder: inputs for encoder, inputs in distinct.items() if isinstance(encoder, PictureEncoder)
        }
        self._extractor, self._access, self._workers, self._timer = extractor, access, workers, timer

    def read(self, sources: Sequence[PictureSource], views: Views | None) -> list[PictureFile]:
        loading = (self._load(source, views) for source in sources)
        files = []
        for group in constrained_batches(
            loading, _BYTES_DECODED_TOGETHER, get_len=_Loaded.size, strict=False
        ):
            with self._timer("decode"):
                inputs = self._inputs({key: data for loaded in group for key, data in loaded.stills.items()})
            files += [_picture_file(loaded, inputs) for loaded in group]
        return files

    def _load(self, source: PictureSource, views: Views | None) -> _Loaded:
        stills: dict[bytes, bytes] = {}

        def add(data: bytes) -> bytes:
            key = picture_key(data)
            stills[key] = data
            return key

        def still(data: bytes, *, is_read: bool = True) -> Encoded:
            with self._timer("decode"):
                key = add(data)
            altered = [add(view) for view in self._extractor.views(key, data, views)] if views else []
            words = self._extractor.words(key, data) if is_read else None
            return Encoded(key, {}, tuple(Encoded(view, {}) for view in altered), words)

        def video(data: bytes) -> Encoded:
            key = picture_key(data)
            frames = self._extractor.frames(key, data)
            step = ceil(len(frames) / MAX_FRAMES)  # A bank's frames lie so close that their words repeat.
            encoded = (
                replace(still(jpeg, is_read=number % step == 0), video=key, seconds=seconds)
                for number, (seconds, jpeg) in enumerate(frames)
            )
            return Encoded(key, {}, frames=tuple(encoded))

        try:
            with self._timer("decode"):
                data = load_picture(*source, self._access)
            return _Loaded(video(data) if has_frames(data) else still(data), stills)
        except RowError as error:
            return _Loaded(error.detached(), {})

    def _inputs(self, stills: Mapping[bytes, bytes]) -> dict[bytes, _Inputs | RowError]:
        """Decodes the pictures that some encoder does not know."""
        known = {encoder: distinct.find(stills) for encoder, distinct in self._distinct.items()}
        lacking = {key: [encoder for encoder in known if key not in known[encoder]] for key in stills}
        due = {key: encoders for key, encoders in lacking.items() if encoders or not known}
        requests = [
            (stills[key], [Preparation(each.side, each.prepare) for each in encoders] or [_CHECK_ONLY])
            for key, encoders in due.items()
        ]
        prepared = dict(zip(due, self._workers.run(prepare_all, requests), strict=True))
        inputs: dict[bytes, _Inputs | RowError] = {}
        for key in stills:
            arrays = prepared.get(key, [])
            if isinstance(arrays, RowError):
                inputs[key] = arrays
            else:
                unseen = dict(zip(lacking[key], map(Unseen, arrays), strict=False))
                inputs[key] = {encoder: unseen.get(encoder) or known[encoder][key] for encoder in known}
        return inputs


def _picture_file(loaded: _Loaded, inputs: Mapping[bytes, _Inputs | RowError]) -> PictureFile:
    of_file = {}
    for key in loaded.stills:
        if isinstance(found := inputs[key], RowError):
            return PictureFile(found, {})
        of_file[key] = found
    return PictureFile(loaded.place, of_file)
