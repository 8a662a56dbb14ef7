"""Pretrained files: from the model hub on first use, and from its cache with no network afterwards."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import huggingface_hub
from huggingface_hub.errors import RevisionResolutionError
from safetensors import SafetensorError, safe_open
from torch import Tensor

from saan.config import Backbone, Config
from saan.errors import SaanError

# A checkpoint's tensor, by its name.
StoredWeights = Callable[[str], Tensor]

# A checkpoint may hold its model under one of these, beside heads or another tower.
_ROOTS = ("", "bert.", "distilbert.", "text.")
_COMMIT = re.compile("[0-9a-f]{40}")


def backbone_file(backbone: Backbone, name: str) -> Path:
    """Where one of the backbone's files lies on this machine."""
    if Path(backbone.repo).is_absolute():
        if not Path(backbone.repo).is_dir():
            raise SaanError(f"The backbone folder {backbone.repo} does not exist.")
        return Path(backbone.repo, name)
    commit = _commit(backbone, newest=False)
    with _reporting_download(backbone):
        return Path(huggingface_hub.hf_hub_download(backbone.repo, name, revision=commit))


def with_commits(config: Config, *, newest: bool) -> Config:
    """With a commit in place of each branch or tag, so that a change on the hub cannot alter a trained model.

    A new model takes the `newest`. A model that was stored with a branch has to keep the one that it runs on.
    """
    commits = {
        name: backbone.but(revision=_commit(backbone, newest=newest))
        for name, backbone in _backbones_in_use(config).items()
        if not Path(backbone.repo).is_absolute()
    }
    return config.but(encoders=config.encoders.but(**commits))


def read_settings(backbone: Backbone, file: str = "config.json") -> dict[str, Any]:
    try:
        return json.loads(backbone_file(backbone, file).read_bytes())
    except (OSError, ValueError) as error:
        raise SaanError(f"Cannot read {file} of {backbone.repo}: {error}") from error


def stored_weights(backbone: Backbone, file: str = "model.safetensors") -> StoredWeights:
    return partial(_read_tensor, backbone_file(backbone, file))


def under(prefix: str, stored: StoredWeights) -> StoredWeights:
    return lambda name: stored(prefix + name)


def _backbones_in_use(config: Config) -> dict[str, Backbone]:
    encoders, network = config.encoders, config.network
    used = {
        # A new bank takes this one even from a model that reads no pictures.
        "clip": encoders.clip,
        "clip_text": network.use_text and encoders.clip_text_kind != "openai" and encoders.clip_text,
        "bert": network.use_text and encoders.bert,
        "resnet": network.use_picture and encoders.resnet,
        "detr": network.use_picture and encoders.regions == "detr" and encoders.detr,
    }
    return {name: backbone for name, backbone in used.items() if isinstance(backbone, Backbone)}


def _commit(backbone: Backbone, *, newest: bool) -> str:
    """Unless the `newest` is wanted, a branch stays at the commit that this machine last downloaded."""
    if _COMMIT.fullmatch(backbone.revision):
        return backbone.revision  # The hub's API takes long to import.
    resolve = partial(huggingface_hub.HfApi().resolve_revision, backbone.repo, revision=backbone.revision)
    with _reporting_download(backbone):
        if not newest:
            with suppress(RevisionResolutionError):
                return resolve(local_files_only=True).resolved
        return resolve().resolved


@contextmanager
def _reporting_download(backbone: Backbone) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # The hub client passes on its HTTP library's errors.
        raise SaanError(
            f"Cannot download {backbone.repo} from the model hub ({str(error).strip().splitlines()[0]}). "
            "`saan fetch` downloads a model's backbones ahead of time."
        ) from error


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
