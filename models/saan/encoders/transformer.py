"""What CLIP's towers and the BERTs are made of, in every precision.

The tokens of a batch lie end to end, as [tokens, width], so nothing is padded or masked. Norms and residual
sums are in fp32; only the layers' matrix products and attention are narrow.
"""

import threading
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from typing import Self

import torch
from torch import Tensor, nn
from torch.nn import functional

from saan.encoders.hub import StoredWeights
from saan.encoders.tokens import to_device
from saan.hardware import Hardware
from saan.int8 import Int8Linear

# oneDNN compiles a kernel for each number of rows that it meets.
_TOKEN_STEP = 16
_TEXT_STEP = 8
_MAX_QUANTISING_THREADS = 4
_naming = threading.Lock()

Step = Callable[[Tensor], Tensor]


@dataclass(frozen=True)
class Linear:
    """Several weights give their outputs side by side."""

    weights: Sequence[Tensor]
    biases: Sequence[Tensor]

    def __call__(self, rows: Tensor) -> Tensor:
        rows = rows.to(self.weights[0].dtype)
        parts = [functional.linear(rows, *pair) for pair in zip(self.weights, self.biases, strict=True)]
        return _joined(parts, 1)


@dataclass(frozen=True)
class Norm:
    weight: Tensor
    bias: Tensor
    epsilon: float

    def __call__(self, tokens: Tensor) -> Tensor:
        return functional.layer_norm(tokens, self.weight.shape, self.weight, self.bias, self.epsilon)


@dataclass(frozen=True)
class Layer:
    """The parts of one layer. CLIP puts each norm before its step, and BERT after."""

    query_key_value: Step
    merge_heads: Step
    attention_norm: Norm
    widen: Step
    activation: Step
    narrow: Step
    feedforward_norm: Norm
    heads: int

    def attend(self, tokens: Tensor, lengths: Sequence[int], *, causal: bool = False) -> Tensor:
        """Each sequence attends to itself, and neighbours of one length do so in one call."""
        runs = [(len(list(run)), length) for length, run in groupby(lengths) if length]
        projected = self.query_key_value(tokens).split([count * length for count, length in runs])
        parts = []
        for (count, length), run in zip(runs, projected, strict=True):
            query, key, value = run.view(count, length, 3, self.heads, -1).permute(2, 0, 3, 1, 4)
            attended = functional.scaled_dot_product_attention(query, key, value, is_causal=causal)
            parts.append(attended.transpose(1, 2).reshape(count * length, -1))
        return _joined(parts)

    def feed_forward(self, tokens: Tensor) -> Tensor:
        return self.narrow(self.activation(self.widen(tokens)))


@dataclass(frozen=True)
class PackedTexts:
    """Texts end to end. The last is filler, which keeps the number of tokens to a few values."""

    ids: Tensor  # [tokens]
    positions: Tensor  # [tokens]
    lengths: list[int]

    @classmethod
    def of(cls, ids: Tensor, mask: Tensor, device: torch.device) -> Self:
        """From [batch, tokens] ids that are padded at the end, and their mask."""
        ids, mask = ids.cpu(), mask.cpu()
        filler = -int(mask.sum()) % _TOKEN_STEP
        positions = torch.arange(mask.shape[1]).expand_as(mask)
        ids, positions = (to_device(functional.pad(v[mask], (0, filler)), device) for v in (ids, positions))
        return cls(ids, positions, [*mask.sum(1).tolist(), filler])

    def starts(self) -> Tensor:
        """Where each text's first token lies. Filler follows, as for the tokens."""
        starts = torch.tensor([0, *self.lengths[:-2]]).cumsum(0)
        return to_device(functional.pad(starts, (0, -len(starts) % _TEXT_STEP)), self.ids.device)

    def padded(self, tokens: Tensor) -> Tensor:
        """[tokens, width] -> [batch, the most tokens of a text, width], with zeros after each text."""
        lengths = torch.tensor(self.lengths[:-1])
        mask = torch.arange(max(self.lengths[:-1])) < lengths[:, None]
        places = to_device(mask.flatten().nonzero()[:, 0], tokens.device)
        padded = tokens.new_zeros(mask.numel(), tokens.shape[1])
        return padded.index_copy_(0, places, tokens[: len(places)]).unflatten(0, mask.shape)


class Pretrained(nn.Module):
    """Takes weights from a checkpoint. Those that stay floats become parameters, under their stored names."""

    def __init__(self, hardware: Hardware) -> None:
        super().__init__()
        self.hardware = hardware

    def take(self, stored: StoredWeights, name: str, dtype: torch.dtype = torch.float32) -> Tensor:
        return self._keep(name, stored(name).to(self.hardware.device, dtype, copy=True))

    def take_words(self, stored: StoredWeights, name: str) -> Step:
        """From token ids to their embeddings. On a CPU, the table stays in the mapped file."""
        table = stored(name)
        if self.hardware.precision == "int8":
            # Nothing is trained, so each batch can map the table anew, and leave none of it in memory.
            return lambda ids: functional.embedding(ids, stored(name)).float()
        kept = self._keep(name, table.to(self.hardware.device, torch.float32))
        return partial(functional.embedding, weight=kept)

    def take_norm(self, stored: StoredWeights, name: str, epsilon: float = 1e-5) -> Norm:
        return Norm(self.take(stored, f"{name}.weight"), self.take(stored, f"{name}.bias"), epsilon)

    def take_linear(self, stored: StoredWeights, *stems: str) -> Step:
        """A stem is a weight's name without its last word, `weight` or `bias`."""
        weights, biases = ([stem + part for stem in stems] for part in ("weight", "bias"))
        if self.hardware.precision == "int8":
            weight, bias = (_joined([stored(name) for name in names]).float() for names in (weights, biases))
            return Int8Linear(weight, bias)
        dtype = self.hardware.dtype
        return Linear(*([self.take(stored, name, dtype) for name in names] for names in (weights, biases)))

    def take_layers(self, take_layer: Callable[[str], Layer], names: Iterable[str]) -> list[Layer]:
        if self.hardware.precision != "int8":  # An optimiser's state relies on the parameters' order.
            return [take_layer(name) for name in names]
        with ThreadPoolExecutor(min(self.hardware.cores, _MAX_QUANTISING_THREADS), "quantise") as pool:
            return list(pool.map(take_layer, names))

    def _keep(self, name: str, values: Tensor) -> Tensor:
        *path, last = name.split(".")
        owner: nn.Module = self
        with _naming:
            for part in path:
                if not hasattr(owner, part):
                    owner.add_module(part, nn.Module())
                owner = owner.get_submodule(part)
            owner.register_parameter(last, parameter := nn.Parameter(values))
        return parameter


def _joined(parts: list[Tensor], dimension: int = 0) -> Tensor:
    """`torch.cat` would copy a single part."""
    return torch.cat(parts, dimension) if len(parts) > 1 else parts[0]
