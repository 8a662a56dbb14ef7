"""A linear layer in int8, on oneDNN's kernels for x86 processors from AVX2 to AMX."""

from functools import cache
from math import gcd

import torch
from torch import Tensor
from torch.nn import functional

# oneDNN lays a weight out for a number of rows, and this is the usual one.
_USUAL_ROWS = 400
# The fast kernels take unsigned inputs. This must reach oneDNN as a zero point: torch lays weights out for
# one, and with VNNI or AMX only the slow reference kernel takes such weights without it.
_ZERO_POINT = 128
# Rounding alone puts the trial layer's outputs off by about 0.01 of their size.
_LARGEST_TRIAL_ERROR = 0.05


class Int8Linear:
    """[rows, inputs] -> [rows, outputs], in fp32. A row has its own scale, so its neighbours do not matter.

    A few channels of these models are far larger than the rest, and would take all of int8's range. Rotating
    inputs and weights alike spreads them out and leaves the product as it was.
    """

    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        outputs, inputs = weight.shape
        # Larger blocks cost more. A layer that widens reads a norm's output, whose channels are least even.
        self._block = gcd(inputs, 32 if inputs < outputs else 16)
        rotated = _rotate(weight, self._block)
        # Without VNNI, a processor adds the products of two neighbours in 16 bits, which must not overflow.
        pairs = rotated[:, :-1:2] + rotated[:, 1::2]
        scale = _row_scale(rotated).maximum(_row_scale(pairs))
        self._weight = torch.ops.onednn.qlinear_prepack(_rounded(rotated, scale), [_USUAL_ROWS, inputs])
        self._scale, self._no_offsets = scale.flatten() / self._block, torch.zeros(outputs, dtype=torch.long)
        self._bias = bias.clone()

    def __call__(self, rows: Tensor) -> Tensor:
        rotated = _rotate(rows, self._block)
        scale = _row_scale(rotated)
        # torch casts to uint8 seven times as slowly as to int8.
        shifted = _rounded(rotated, scale).view(torch.uint8).bitwise_xor_(_ZERO_POINT)
        product = torch.ops.onednn.qlinear_pointwise.default(
            shifted,
            x_scale=1.0,
            x_zero_point=_ZERO_POINT,
            qw=self._weight,
            w_scale=self._scale,
            w_zero_point=self._no_offsets,
            bias=None,
            output_scale=1.0,
            output_zero_point=0,
            output_dtype=torch.float32,
            post_op_name="none",
            post_op_args=[],
            post_op_algorithm="",
        )
        return torch.addcmul(self._bias, product, scale, out=product)


def trial_problem() -> str | None:
    """What goes wrong in one small layer, if anything: torch may change these private operations."""
    generator = torch.Generator().manual_seed(0)
    rows, weight, bias = (torch.randn(size, generator=generator) for size in [(8, 32), (64, 32), (64,)])
    expected = functional.linear(rows, weight, bias)
    try:
        error = (Int8Linear(weight, bias)(rows) - expected).norm() / expected.norm()
    except Exception as failure:  # An operation that is gone or changed can raise any kind.
        return str(failure).strip().partition("\n")[0][:200].rstrip(".") or type(failure).__name__
    return None if error < _LARGEST_TRIAL_ERROR else "a trial layer gave a wrong result"


def _rotate(matrix: Tensor, block: int) -> Tensor:
    return (matrix.reshape(-1, block) @ _hadamard(block)).view(matrix.shape)


def _row_scale(matrix: Tensor) -> Tensor:
    """[rows, 1]. Two reductions are faster than `abs` or `aminmax`."""
    largest = matrix.amax(1, keepdim=True).maximum(-matrix.amin(1, keepdim=True))
    return largest.clamp_(min=1e-12).div_(127)


def _rounded(matrix: Tensor, scale: Tensor) -> Tensor:
    """It overwrites the matrix."""
    return matrix.mul_(scale.reciprocal()).round_().to(torch.int8)


@cache
def _hadamard(size: int) -> Tensor:
    if size == 1:
        return torch.ones(1, 1)
    return torch.kron(torch.tensor([[1.0, 1], [1, -1]]), _hadamard(size // 2))
