"""The frozen ResNet, which turns boxes in a picture into region features."""

import json
from collections.abc import Sequence
from itertools import pairwise

import torch
from timm.models.resnet import Bottleneck, ResNet
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval
from torchvision.transforms.v2.functional import resize

from saan.config import EncoderConfig
from saan.encoders.hub import backbone_folder, read_weights
from saan.encoders.pixels import IMAGENET_MEAN, IMAGENET_STD, Normalise, Pixels
from saan.encoders.tokens import pad, to_device


class RegionEncoder(nn.Module):
    def __init__(self, config: EncoderConfig, dtype: torch.dtype) -> None:
        super().__init__()
        self.config = config
        folder = backbone_folder(config.resnet, "config.json", "model.safetensors")
        given = json.loads((folder / "config.json").read_bytes()).get("model_args", {})
        with torch.device("meta"):
            model = ResNet(
                Bottleneck,
                given.get("layers", (3, 4, 6, 3)),
                channels=given.get("channels", (64, 128, 256, 512)),
            )
        model.load_state_dict(read_weights(folder / "model.safetensors", torch.float32), assign=True)
        _fold_batch_norms(model.eval())
        self.model = model.to(dtype=dtype, memory_format=torch.channels_last)
        self.normalise = Normalise(IMAGENET_MEAN, IMAGENET_STD, dtype)
        self.channels: int = model.num_features

    def forward(self, pictures: Sequence[Pixels], boxes: Sequence[Tensor]) -> list[Tensor]:
        """Each picture's [regions, 4] boxes (x0, y0, x1, y1 in 0..1) -> its [regions, channels]."""
        if self.config.region_features == "cropped":
            crops = (self._crops(picture, own) for picture, own in zip(pictures, boxes, strict=True))
            return [self._feature_maps(batch).mean((2, 3)).cpu() for batch in crops]
        maps = self._feature_maps(torch.stack([picture.resnet for picture in pictures]))
        pooled = pool_boxes(maps, pad(boxes, maps.device)[0]).cpu()
        return [regions[: len(own)] for regions, own in zip(pooled, boxes, strict=True)]

    def _feature_maps(self, pixels: Tensor) -> Tensor:
        return self.model.forward_features(
            self.normalise(to_device(pixels, self.normalise.scale.device))
        ).float()

    def _crops(self, picture: Pixels, boxes: Tensor) -> Tensor:
        assert picture.whole is not None
        height, width, _ = picture.whole.shape
        size = [self.config.resnet_size] * 2
        crops = []
        for x0, y0, x1, y1 in (boxes * torch.tensor([width, height] * 2)).long().tolist():
            left, top = min(x0, width - 1), min(y0, height - 1)
            crop = picture.whole[top : max(y1, top + 1), left : max(x1, left + 1)]
            crops.append(resize(crop.permute(2, 0, 1), size).permute(1, 2, 0))
        return torch.stack(crops)


def pool_boxes(maps: Tensor, boxes: Tensor) -> Tensor:
    """The mean of square [batch, channels, side, side] maps in [batch, regions, 4] boxes.

    A cell weighs as much as the box covers of it.
    """
    edges = torch.linspace(0, 1, maps.shape[-1] + 1, device=maps.device)
    overlap = (boxes[..., 2:, None].minimum(edges[1:]) - boxes[..., :2, None].maximum(edges[:-1])).clamp(
        min=0
    )
    weights = (overlap[..., 1, :, None] * overlap[..., 0, None, :]).flatten(2)
    return nn.functional.normalize(weights, p=1, dim=-1) @ maps.flatten(2).mT


def _fold_batch_norms(model: nn.Module) -> None:
    for parent in list(model.modules()):
        for (name, layer), (next_name, next_layer) in pairwise(list(parent.named_children())):
            if isinstance(layer, nn.Conv2d) and isinstance(next_layer, nn.BatchNorm2d):
                setattr(parent, name, fuse_conv_bn_eval(layer, next_layer))
                setattr(parent, next_name, nn.Identity())
