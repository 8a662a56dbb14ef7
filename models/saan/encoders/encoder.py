"""What every encoder has in common. An encoder is a cheap value until its `network` is first used."""

import hashlib
import pickle
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self

import torch
from more_itertools import constrained_batches
from safetensors import SafetensorError
from torch import Tensor, nn

from saan.config import Backbone, EncoderConfig
from saan.encoders.features import Features
from saan.encoders.preparing import Prepare
from saan.encoders.tokens import TextTokenizer, pad
from saan.errors import SaanError
from saan.hardware import Hardware

# A batch of texts is sized in tokens, to take about as much memory as a batch of pictures.
_TOKENS_FOR_A_PICTURE = 64


@dataclass(frozen=True)
class Encoder(ABC):
    """Equal encoders are run once. Their fields are all that decides their features."""

    hardware: Hardware = field(repr=False)
    # Raise this with any change to the features of a given input, so that cached ones are not used.
    version: ClassVar[int] = 1

    @property
    @abstractmethod
    def widths(self) -> dict[str, int]:
        """The channels of each of its outputs, known without its weights."""

    @abstractmethod
    def build(self) -> nn.Module:
        """Downloads and loads the weights."""

    @abstractmethod
    def encode(self, inputs: Sequence[Any]) -> list[Features]:
        """Each input's outputs by name, on the CPU. They do not depend on the other inputs.

        No tensor is a view of the batch, which one remembered item would then keep alive.
        """

    def without_sequence(self) -> Self:
        """The same encoder for callers of whom none wants its `sequence`, which it may then leave out."""
        return self

    def load(self) -> Any:
        return self.network

    @cached_property
    def network(self) -> Any:
        try:
            return self.build().to(self.hardware.device)
        except (OSError, ValueError, KeyError, RuntimeError, SafetensorError, pickle.PickleError) as error:
            raise SaanError(f"Cannot load the model's backbones: {str(error)[:300]}") from error

    @cached_property
    def cache_key(self) -> bytes:
        # Local weights have no revision, so their files' times stand in for one.
        files = (file for setting in fields(self) for file in _local_files(getattr(self, setting.name)))
        times = [file.stat().st_mtime_ns for file in files if file.exists()]
        identity = (self, self.version, self.hardware.precision, self.hardware.dtype, times)
        return hashlib.sha256(repr(identity).encode()).digest()[:16]


class PictureEncoder(Encoder):
    @property
    @abstractmethod
    def side(self) -> int:
        """The short side at which it wants a picture decoded."""

    @property
    @abstractmethod
    def prepare(self) -> Prepare:
        """What makes one input for `encode`. It may be pickled for a worker, and must not need torch."""


class TextNetwork(nn.Module):
    """Turns [batch, tokens] ids and their mask, on any device, into named [batch, ...] outputs."""

    def __init__(self, model: Any, tokenizer: TextTokenizer) -> None:
        super().__init__()
        self.model, self.tokenizer = model, tokenizer


class TextEncoder(Encoder):
    """Its network is a `TextNetwork`."""

    def encode(self, inputs: Sequence[str]) -> list[Features]:
        ids, encoded = self.network.tokenizer(inputs), dict[int, Features]()
        lengths = [len(text_ids) for text_ids in ids]
        by_length = sorted(range(len(ids)), key=lengths.__getitem__)
        most_tokens = self.hardware.batch_size * _TOKENS_FOR_A_PICTURE
        for rows in constrained_batches(by_length, most_tokens, get_len=lengths.__getitem__, strict=False):
            padded, mask = pad([ids[row] for row in rows], torch.device("cpu"))
            outputs = self._kept(self.network(padded, mask))
            encoded.update(zip(rows, unbatched(outputs, mask), strict=True))
        return [encoded[row] for row in range(len(ids))]

    def _kept(self, outputs: dict[str, Tensor]) -> dict[str, Tensor]:
        return outputs


class Output(NamedTuple):
    """One of an encoder's outputs. A model or a bank asks for these, each under a name of its own."""

    encoder: Encoder
    name: str

    @property
    def width(self) -> int:
        return self.encoder.widths[self.name]


def without_unwanted_sequences(wanted: Mapping[str, Output]) -> dict[str, Output]:
    """Sequences are a hundred times the size of embeddings, and would fill the caches."""
    in_full = {encoder for encoder, name in wanted.values() if name == "sequence"}
    encoders = {encoder for encoder, _ in wanted.values()}
    lighter = {encoder: encoder.without_sequence() for encoder in encoders - in_full}
    return {key: Output(lighter.get(encoder, encoder), name) for key, (encoder, name) in wanted.items()}


@dataclass(frozen=True)
class TunedWeights:
    """Weights that replace an encoder's own, known by the id of their model."""

    model_id: str
    weights: Mapping[str, Tensor] = field(repr=False, compare=False)


def unbatched(outputs: Mapping[str, Tensor], mask: Tensor | None = None) -> list[Features]:
    """Sequences are kept in fp16, since they are large, and only where a [batch, items] mask is true."""

    def copies(name: str, values: Tensor) -> Sequence[Tensor]:
        values = values.half() if name == "sequence" else values.float()
        if name == "sequence" and mask is not None:
            return torch.ops.aten.split_with_sizes_copy(values[mask].cpu(), mask.sum(1).tolist())
        return torch.ops.aten.unbind_copy(values.cpu())

    columns = [copies(name, values) for name, values in outputs.items()]
    return [dict(zip(outputs, row, strict=True)) for row in zip(*columns, strict=True)]


def _local_files(setting: object) -> Iterator[Path]:
    if isinstance(setting, Backbone) and Path(setting.repo).is_absolute():
        yield from sorted(Path(setting.repo).rglob("*"))
    elif isinstance(setting, EncoderConfig):
        yield from _local_files(setting.detr)
        yield from [Path(setting.detector_weights)] if setting.detector_weights else ()
