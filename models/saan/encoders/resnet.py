"""The frozen ResNet, which turns boxes in a picture into region features."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import torch
from PIL import Image
from safetensors.torch import load_file
from timm.models.resnet import Bottleneck, ResNet
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval
from torchvision.transforms.v2.functional import resize

from saan.config import Backbone, EncoderConfig
from saan.encoders.boxes import pool_boxes
from saan.encoders.detectors import RegionFinder
from saan.encoders.encoder import PictureEncoder
from saan.encoders.features import Features
from saan.encoders.hub import backbone_file, read_settings
from saan.encoders.pixels import IMAGENET_MEAN, IMAGENET_STD, Normalise, as_tensor
from saan.encoders.tokens import pad, to_device

_DECODED_SIDE = 224


class _Pixels(NamedTuple):
    squeezed: Tensor
    # Kept only where regions are detected or cropped.
    whole: Tensor | None


@dataclass(frozen=True)
class ResNetRegions(PictureEncoder):
    """Gives `sequence`: the whole picture, then its regions. Of `config` it reads the regions' settings."""

    backbone: Backbone
    config: EncoderConfig

    @cached_property
    def _shape(self) -> dict[str, Any]:
        given = read_settings(self.backbone).get("model_args", {})
        return {
            "layers": given.get("layers", (3, 4, 6, 3)),
            "channels": given.get("channels", (64, 128, 256, 512)),
        }

    @property
    def widths(self) -> dict[str, int]:
        return {"sequence": self._shape["channels"][-1] * Bottleneck.expansion}

    @property
    def side(self) -> int:
        return self.config.detector_size if self.config.needs_whole_picture else _DECODED_SIDE

    def build(self) -> nn.Module:
        finder, dtype = RegionFinder(self.config), self.hardware.dtype
        with torch.device("meta"):
            model = ResNet(Bottleneck, **self._shape)
        weights = load_file(backbone_file(self.backbone, "model.safetensors"))
        model.load_state_dict(weights, assign=True)
        _fold_batch_norms(model.float().eval())
        model = model.to(dtype=dtype, memory_format=torch.channels_last)
        normalise = Normalise(IMAGENET_MEAN, IMAGENET_STD, dtype)
        return nn.ModuleDict({"finder": finder, "normalise": normalise, "model": model})

    def prepare(self, picture: Image.Image) -> _Pixels:
        # It gets all of the picture and not a crop, since regions may lie anywhere.
        squeezed = picture.resize((self.config.resnet_size,) * 2, Image.Resampling.BILINEAR)
        return _Pixels(as_tensor(squeezed), as_tensor(picture) if self.config.needs_whole_picture else None)

    def encode(self, inputs: Sequence[_Pixels]) -> list[Features]:
        boxes = [self.network.finder(picture.whole) for picture in inputs]
        if self.config.region_features == "cropped":
            crops = (
                self._crops(picture, picture_boxes)
                for picture, picture_boxes in zip(inputs, boxes, strict=True)
            )
            return [{"sequence": self._feature_maps(batch).mean((2, 3)).cpu().half()} for batch in crops]
        maps = self._feature_maps(torch.stack([picture.squeezed for picture in inputs]))
        pooled = pool_boxes(maps, pad(boxes, maps.device)[0]).cpu().half()
        return [
            {"sequence": regions[: len(picture_boxes)]}
            for regions, picture_boxes in zip(pooled, boxes, strict=True)
        ]

    def _feature_maps(self, pixels: Tensor) -> Tensor:
        normalised = self.network.normalise(to_device(pixels, self.hardware.device))
        return self.network.model.forward_features(normalised).float()

    def _crops(self, picture: _Pixels, boxes: Tensor) -> Tensor:
        assert picture.whole is not None
        height, width, _ = picture.whole.shape
        size = [self.config.resnet_size] * 2
        crops = []
        for x0, y0, x1, y1 in (boxes * torch.tensor([width, height] * 2)).long().tolist():
            left, top = min(x0, width - 1), min(y0, height - 1)
            crop = picture.whole[top : max(y1, top + 1), left : max(x1, left + 1)]
            crops.append(resize(crop.permute(2, 0, 1), size).permute(1, 2, 0))
        return torch.stack(crops)


def _fold_batch_norms(model: nn.Module) -> None:
    for parent in list(model.modules()):
        for (name, layer), (next_name, next_layer) in pairwise(list(parent.named_children())):
            if isinstance(layer, nn.Conv2d) and isinstance(next_layer, nn.BatchNorm2d):
                setattr(parent, name, fuse_conv_bn_eval(layer, next_layer))
                setattr(parent, next_name, nn.Identity())
