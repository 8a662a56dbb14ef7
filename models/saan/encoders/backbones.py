"""The four encoders together, run on one batch of texts or of pictures."""

import pickle
from collections.abc import Callable, Mapping, Sequence
from math import ceil
from typing import TypeVar

import torch
from more_itertools import divide, map_reduce
from safetensors import SafetensorError
from torch import Tensor, nn

from saan.config import EncoderConfig
from saan.encoders.bert import Bert
from saan.encoders.clip import Clip
from saan.encoders.detectors import RegionFinder
from saan.encoders.features import Channels, Features
from saan.encoders.int8 import quantise
from saan.encoders.pixels import Pixels, prepare_pixels
from saan.encoders.resnet import RegionEncoder
from saan.encoders.tokens import pad, to_device
from saan.errors import SaanError
from saan.hardware import Hardware

Item = TypeVar("Item")

# A batch of texts is sized in tokens, to take about as much memory as a batch of pictures.
_TOKENS_FOR_A_PICTURE = 64


class Backbones:
    """`tuned_clip` replaces CLIP's weights. With `clip_inputs`, features hold what CLIP would be given."""

    def __init__(
        self,
        config: EncoderConfig,
        hardware: Hardware,
        tuned_clip: Mapping[str, Tensor] | None = None,
        *,
        clip_inputs: bool = False,
    ) -> None:
        self.config, self.device, self.clip_inputs = config, hardware.device, clip_inputs
        self._batch_tokens = hardware.batch_size * _TOKENS_FOR_A_PICTURE
        try:
            self.finder = RegionFinder(config).to(self.device)
            self.resnet = RegionEncoder(config, hardware.dtype).to(self.device)
            self.clip = Clip(config, hardware.dtype).to(self.device)
            self.bert = Bert(config, hardware.dtype).to(self.device)
            if tuned_clip:
                self.clip.load_state_dict(tuned_clip)
        except (OSError, ValueError, KeyError, RuntimeError, SafetensorError, pickle.PickleError) as error:
            raise SaanError(f"Cannot load the model's backbones: {str(error)[:300]}") from error
        if hardware.precision != "fp32":
            self.clip.prepare_for_inference()
        if hardware.precision == "int8":
            quantise(self.clip)
            quantise(self.bert)

    @property
    def channels(self) -> Channels:
        return Channels(text=self.bert.channels, regions=self.resnet.channels, clip=self.clip.channels)

    def prepare(self, picture: bytes) -> Pixels:
        return prepare_pixels(picture, self.config, self.clip.image_size)

    @torch.no_grad()
    def encode_texts(self, texts: Sequence[str]) -> list[Features]:
        ids, clip = self.bert.tokenizer(texts), self.clip.text.tokenizer(texts)
        tokens = self._by_length(self.bert, ids, torch.float16)
        if not self.clip_inputs:
            clip = self._by_length(self.clip.text, clip, torch.float32)
        return _features([row[: len(own)] for row, own in zip(tokens, ids, strict=True)], clip)

    def _by_length(self, encoder: nn.Module, ids: Sequence[Tensor], dtype: torch.dtype) -> list[Tensor]:
        """Runs texts of like length together. Each encoder needs its own order, since tokenizers differ."""
        outputs: dict[int, Tensor] = {}
        for length, members in map_reduce(range(len(ids)), lambda i: _padded_length(len(ids[i]))).items():
            for batch in divide(ceil(len(members) * length / max(self._batch_tokens, length)), members):
                rows = list(batch)
                encoded = encoder(*pad([ids[i] for i in rows], self.device, length))
                outputs.update(zip(rows, encoded.to("cpu", dtype), strict=True))
        return [outputs[i] for i in range(len(ids))]

    @torch.no_grad()
    def encode_pictures(self, pictures: Sequence[Pixels]) -> list[Features]:
        clip = torch.stack([picture.clip for picture in pictures])
        if not self.clip_inputs:
            clip = self.clip.encode_image(to_device(clip, self.device)).float()
        regions = self.resnet(pictures, [self.finder(picture) for picture in pictures])
        return _features([own.half() for own in regions], list(clip.cpu()))


def _padded_length(tokens: int) -> int:
    """Set by the text alone, so that its features do not depend on which texts it runs with."""
    if 72 < tokens <= 77:  # CLIP has no positions past 77.
        return 77
    step = 4 if tokens <= 32 else 8
    return ceil(tokens / step) * step


def _features(sequences: Sequence[Tensor], clips: Sequence[Tensor]) -> list[Features]:
    # Copies, so that one remembered item does not keep its whole batch alive.
    return [Features(sequence.clone(), clip.clone()) for sequence, clip in zip(sequences, clips, strict=True)]


class ShrinkingBatches:
    """Runs a step in batches that halve, for good, whenever the device's memory runs out."""

    def __init__(self) -> None:
        self._largest: dict[str, int] = {}

    def run(self, step: Callable[[Sequence[Item]], list[Features]], items: Sequence[Item]) -> list[Features]:
        done: list[Features] = []
        while batch := items[len(done) :][: self._largest.get(step.__name__)]:
            try:
                done += step(batch)
            except torch.OutOfMemoryError as error:
                if len(batch) == 1:
                    raise SaanError("The GPU has too little free memory for one post.") from error
                self._largest[step.__name__] = len(batch) // 2
        return done
