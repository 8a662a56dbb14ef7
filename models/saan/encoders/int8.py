"""int8 matrix products for the transformers' linear layers, on the CPU."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn


class Int8Weight:
    """Stands in for a weight in `F.linear`, which open_clip also calls outside any `nn.Linear`."""

    def __init__(self, weight: Tensor) -> None:
        self.dtype = weight.dtype
        values, scale = _quantise_rows(weight)
        self.values, self.scale = values.T.contiguous(), scale.T

    @classmethod
    def __torch_function__(cls, function: Callable, types: Any, args: Any = (), kwargs: Any = None) -> Tensor:
        if function is not nn.functional.linear:
            return NotImplemented
        inputs, weight, bias = args
        values, scale = _quantise_rows(inputs.flatten(0, -2))
        product = torch._int_mm(values, weight.values).float().mul_(scale)
        return (
            torch.addcmul(bias, product, weight.scale, out=product)
            .to(inputs.dtype)
            .unflatten(0, inputs.shape[:-1])
        )


def _quantise_rows(matrix: Tensor) -> tuple[Tensor, Tensor]:
    scale = matrix.abs().amax(1, keepdim=True).float().clamp_(min=1e-12) / 127
    return matrix.float().mul_(1 / scale).round_().to(torch.int8), scale


def quantise(model: nn.Module, keep: Callable[[str], bool] = lambda n: False) -> None:
    for path, module in model.named_modules():
        name = "weight" if isinstance(module, nn.Linear) else "in_proj_weight"
        weight = getattr(module, name, None)
        if weight is not None and not keep(path):
            delattr(module, name)
            setattr(module, name, Int8Weight(weight.data))
