"""int8 matrix products for the transformers' linear layers, on the CPU."""

from collections.abc import Callable
from math import gcd
from typing import Any

import torch
from torch import Tensor, nn

_ROTATED_CHANNELS = 64


class Int8Weight:
    """Stands in for a weight in `F.linear`, which open_clip also calls outside any `nn.Linear`.

    A few channels of these models are far larger than the rest, and would take all of int8's range. Rotating
    inputs and weights alike spreads them out and leaves the product as it was: a quarter of the error.
    """

    def __init__(self, weight: Tensor) -> None:
        self.dtype = weight.dtype
        self.rotation = _hadamard(gcd(weight.shape[1], _ROTATED_CHANNELS)).to(weight.dtype)
        values, scale = _quantise_rows(weight.float(), self.rotation.float())
        self.values, self.scale = values.T.contiguous(), scale.T / len(self.rotation)

    @classmethod
    def __torch_function__(cls, function: Callable, types: Any, args: Any = (), kwargs: Any = None) -> Tensor:
        if function is not nn.functional.linear:
            return NotImplemented
        inputs, weight, bias = args
        values, scale = _quantise_rows(inputs.flatten(0, -2), weight.rotation)
        product = torch._int_mm(values, weight.values).float().mul_(scale)
        torch.addcmul(bias, product, weight.scale, out=product)
        return product.to(inputs.dtype).unflatten(0, inputs.shape[:-1])


def quantise(model: nn.Module) -> None:
    for module in model.modules():
        name = "weight" if isinstance(module, nn.Linear) else "in_proj_weight"
        if (weight := getattr(module, name, None)) is not None:
            delattr(module, name)
            setattr(module, name, Int8Weight(weight.data))


def _quantise_rows(matrix: Tensor, rotation: Tensor) -> tuple[Tensor, Tensor]:
    """Each row has its own scale, so that a post's score does not depend on its neighbours."""
    rotated = (matrix.reshape(-1, len(rotation)) @ rotation).view(matrix.shape).float()
    scale = rotated.abs().amax(1, keepdim=True).clamp_(min=1e-12) / 127
    return rotated.mul_(1 / scale).round_().to(torch.int8), scale


def _hadamard(size: int) -> Tensor:
    """Of ones and minus ones, which every float type holds exactly."""
    return (
        torch.ones(1, 1) if size == 1 else torch.kron(torch.tensor([[1.0, 1], [1, -1]]), _hadamard(size // 2))
    )
