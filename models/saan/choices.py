"""Names that users choose among. The command line lists them, so this module imports nothing."""

from typing import Any, Literal

Language = Literal["en", "zh"]
Preset = Literal["default", "paper"]
Regions = Literal["grid", "detr", "faster-rcnn"]

# The changes to a config that leave each part out.
ABLATIONS: dict[str, dict[str, dict[str, Any]]] = {
    "picture": {"network": {"use_picture": False}},
    "text": {"network": {"use_text": False}},
    "self-attention": {"network": {"text_layers": 0, "region_layers": 0}},
    "co-attention": {"network": {"co_attention_layers": 0}},
    "clip": {"network": {"use_clip": False}},
    "similarity-loss": {"training": {"similarity_weight": 0.0}},
    "linear-path": {"network": {"linear_path": False}},
}
PLATFORM_NAMES = ("x", "bluesky", "mastodon", "reddit", "telegram")
