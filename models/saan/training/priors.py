"""A direction in CLIP's space that tells doctored from documentary without any training data."""

import torch
from torch import Tensor

from saan.encoders.backbones import Backbones

# Not tuned on any posts: prompts fitted to the training events would flatter the prior in validation.
_SUSPECT = (
    "a photoshopped image",
    "a meme",
    "a digitally manipulated photo",
    "a fake photo",
    "a photo montage",
)
_PLAIN = ("a news photo", "a press photograph", "a real photo", "a documentary photograph")


def suspect_direction(backbones: Backbones) -> Tensor:
    """[clip channels]"""

    def centre(prompts: tuple[str, ...]) -> Tensor:
        embeddings = torch.stack([text.clip for text in backbones.encode_texts(prompts)])
        return torch.nn.functional.normalize(embeddings).mean(0)

    return centre(_SUSPECT) - centre(_PLAIN)
