"""One decoded picture, cut to what each image encoder reads."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn
from torchvision.transforms.functional import center_crop

from saan.config import EncoderConfig
from saan.data.pictures import decode_picture

IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STD = (0.229, 0.224, 0.225)


@dataclass(frozen=True, slots=True)
class Pixels:
    """Each is uint8 [height, width, 3]."""

    clip: Tensor
    resnet: Tensor
    # Kept only where regions are detected or cropped.
    whole: Tensor | None


def prepare_pixels(data: bytes, config: EncoderConfig, clip_size: int) -> Pixels:
    keep_whole = config.regions != "grid" or config.region_features == "cropped"
    picture = decode_picture(data, config.detector_size if keep_whole else clip_size)
    side = min(picture.size)
    # CLIP was trained on centre crops. The ResNet gets all of the picture, since regions may lie anywhere.
    centre = center_crop(picture, [side, side]).resize((clip_size, clip_size), Image.Resampling.BICUBIC)
    squeezed = picture.resize((config.resnet_size,) * 2, Image.Resampling.BILINEAR)
    return Pixels(_tensor(centre), _tensor(squeezed), _tensor(picture) if keep_whole else None)


def _tensor(picture: Image.Image) -> Tensor:
    return torch.from_numpy(np.array(picture))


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
