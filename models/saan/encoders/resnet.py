"""The frozen ResNet, which turns boxes in a picture into region features."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise
from typing import Any

import torch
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
from saan.encoders.pixels import IMAGENET_MEAN, IMAGENET_STD, Normalise
from saan.encoders.preparing import Prepare, SqueezedPicture, squeeze
from saan.encoders.tokens import pad, to_device

_DECODED_SIDE = 224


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

    @property
    def prepare(self) -> Prepare:
        # It gets all of the picture and not a crop, since regions may lie anywhere.
        return partial(squeeze, side=self.config.resnet_size, keeps_whole=self.config.needs_whole_picture)

    def encode(self, inputs: Sequence[SqueezedPicture]) -> list[Features]:
        wholes = [None if picture.whole is None else torch.from_numpy(picture.whole) for picture in inputs]
        boxes = [self.network.finder(whole) for whole in wholes]
        if self.config.region_features == "cropped":
            crops = map(self._crops, wholes, boxes)
            return [{"sequence": self._feature_maps(batch).mean((2, 3)).cpu().half()} for batch in crops]
        maps = self._feature_maps(torch.stack([torch.from_numpy(picture.squeezed) for picture in inputs]))
        pooled = pool_boxes(maps, pad(boxes, maps.device)[0]).cpu().half()
        return [
            {"sequence": regions[: len(picture_boxes)].clone()}
            for regions, picture_boxes in zip(pooled, boxes, strict=True)
        ]

    def _feature_maps(self, pixels: Tensor) -> Tensor:
        normalised = self.network.normalise(to_device(pixels, self.hardware.device))
        return self.network.model.forward_features(normalised).float()

    def _crops(self, whole: Tensor | None, boxes: Tensor) -> Tensor:
        assert whole is not None
        height, width, _ = whole.shape
        size = [self.config.resnet_size] * 2
        crops = []
        for x0, y0, x1, y1 in (boxes * torch.tensor([width, height] * 2)).long().tolist():
            left, top = min(x0, width - 1), min(y0, height - 1)
            crop = whole[top : max(y1, top + 1), left : max(x1, left + 1)]
            crops.append(resize(crop.permute(2, 0, 1), size).permute(1, 2, 0))
        return torch.stack(crops)


def _fold_batch_norms(model: nn.Module) -> None:
    for parent in list(model.modules()):
        for (name, layer), (next_name, next_layer) in pairwise(list(parent.named_children())):
            if isinstance(layer, nn.Conv2d) and isinstance(next_layer, nn.BatchNorm2d):
                setattr(parent, name, fuse_conv_bn_eval(layer, next_layer))
                setattr(parent, next_name, nn.Identity())
