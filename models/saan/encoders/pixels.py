"""Pictures as tensors."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STD = (0.229, 0.224, 0.225)


class Normalise(nn.Module):
    """uint8 [batch, height, width, 3] -> [batch, 3, height, width], channels last in memory."""

    scale: Tensor
    shift: Tensor

    def __init__(self, mean: Sequence[float], std: Sequence[float], dtype: torch.dtype) -> None:
        super().__init__()
        self.dtype = dtype
        self.register_buffer("scale", 1 / (255 * torch.tensor(std)), persistent=False)
        self.register_buffer("shift", -torch.tensor(mean) / torch.tensor(std), persistent=False)

    def forward(self, pixels: Tensor) -> Tensor:
        # Whole rows at a time: broadcasting over three channels is not vectorised.
        width = pixels.shape[2]
        rows = pixels.flatten(2).float().mul_(self.scale.repeat(width)).add_(self.shift.repeat(width))
        return rows.to(self.dtype).unflatten(2, (width, 3)).permute(0, 3, 1, 2)
