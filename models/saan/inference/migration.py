"""Models stored in format 1, as today's format has them."""

from collections.abc import Mapping
from typing import Any

from torch import Tensor

from saan.config import CLIP_B32
from saan.network.batch import STATUSES

_LINEAR = "classifier.linear_path."
_RENAMED = {f"{_LINEAR}bert": f"{_LINEAR}tokens", f"{_LINEAR}resnet": f"{_LINEAR}regions"}


def from_format_1(
    stored: Mapping[str, Any], tensors: Mapping[str, Tensor]
) -> tuple[dict[str, Any], dict[str, Tensor]]:
    """Its encoders were always BERT, the ResNet and CLIP, and its config names them all."""
    encoders = {name: value for name, value in stored["config"]["encoders"].items() if name != "cleaning"}
    encoders["clip_as_openai"] = encoders["clip"]["repo"] != CLIP_B32.repo
    renamed = {_RENAMED.get(name, name): values for name, values in tensors.items()}
    blocks = {
        name.removeprefix(_LINEAR): values for name, values in renamed.items() if name.startswith(_LINEAR)
    }
    # A kind of post that it never learned has no weights.
    weights = [renamed["classifier.network_weight"], *blocks.values()]
    statuses = [
        status for index, status in enumerate(STATUSES) if any(block[index].any() for block in weights)
    ]
    changes = {
        "config": stored["config"] | {"encoders": encoders},
        "parts": {"linear": sorted(blocks), "statuses": statuses},
    }
    return {**stored, **changes}, renamed
