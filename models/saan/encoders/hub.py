"""Pretrained files: from the model hub on first use, and from its cache with no network afterwards."""

import json
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from huggingface_hub import hf_hub_download
from safetensors import SafetensorError, safe_open
from torch import Tensor

from saan.config import Backbone
from saan.errors import SaanError

# A checkpoint's tensor, by its name.
StoredWeights = Callable[[str], Tensor]

# A checkpoint may hold its model under one of these, beside heads or another tower.
_ROOTS = ("", "bert.", "distilbert.", "text.")


def backbone_file(backbone: Backbone, name: str) -> Path:
    """Where one of the backbone's files lies on this machine."""
    if Path(backbone.repo).is_absolute():
        if not Path(backbone.repo).is_dir():
            raise SaanError(f"The backbone folder {backbone.repo} does not exist.")
        return Path(backbone.repo, name)
    try:
        return Path(hf_hub_download(backbone.repo, name, revision=backbone.revision))
    except Exception as error:  # The hub client passes on its HTTP library's errors.
        raise SaanError(
            f"Cannot download {backbone.repo} from the model hub ({str(error).strip().splitlines()[0]}). "
            "`saan fetch` downloads a model's backbones ahead of time."
        ) from error


def read_settings(backbone: Backbone, file: str = "config.json") -> dict[str, Any]:
    try:
        return json.loads(backbone_file(backbone, file).read_bytes())
    except (OSError, ValueError) as error:
        raise SaanError(f"Cannot read {file} of {backbone.repo}: {error}") from error


def stored_weights(backbone: Backbone, file: str = "model.safetensors") -> StoredWeights:
    return partial(_read_tensor, backbone_file(backbone, file))


def under(prefix: str, stored: StoredWeights) -> StoredWeights:
    return lambda name: stored(prefix + name)


def _read_tensor(path: Path, name: str) -> Tensor:
    # The first BERTs were stored with TensorFlow's names for a norm's weights.
    older = name.replace("LayerNorm.weight", "LayerNorm.gamma").replace("LayerNorm.bias", "LayerNorm.beta")
    try:
        # Each tensor maps the file anew, so that the pages which were read go when it does.
        with safe_open(path, "pt") as file:
            for found in {root + spelling for root in _ROOTS for spelling in (name, older)} & set(
                file.keys()
            ):
                return file.get_tensor(found)
    except (OSError, SafetensorError) as error:
        raise SaanError(f"Cannot load the model's backbones: {path}: {str(error)[:300]}") from error
    raise SaanError(f"{path} lacks weights that its model needs, such as {name}.")
