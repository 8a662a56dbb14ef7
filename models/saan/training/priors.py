"""A direction in CLIP's space that tells doctored from documentary without any training data."""

import torch
from torch import Tensor

from saan.encoders.backbones import Backbones

_SUSPECT = (
    (
        "a photoshopped image",
        "a digitally manipulated photo",
        "a fake photo",
        "a photo montage",
        "a doctored picture",
        "a hoax picture",
    ),
    ("a meme", "an internet meme with a caption", "a funny viral picture"),
    ("digital art", "a computer-generated image", "a still from a movie", "a surreal scene"),
    ("an unbelievable, spectacular photo", "a bizarre, shocking picture", "a stunning wallpaper"),
)
_PLAIN = (
    ("a news photo", "a press photograph", "a photo by a photojournalist", "a documentary photograph"),
    ("an ordinary snapshot taken with a phone", "an eyewitness photo", "an authentic, unedited photo"),
)


def suspect_direction(backbones: Backbones) -> Tensor:
    """[clip channels]. Each theme counts the same, however many prompts it has."""

    def centre(themes: tuple[tuple[str, ...], ...]) -> Tensor:
        embeddings = (torch.stack([text.clip for text in backbones.encode_texts(theme)]) for theme in themes)
        return torch.stack([torch.nn.functional.normalize(theme).mean(0) for theme in embeddings]).mean(0)

    return centre(_SUSPECT) - centre(_PLAIN)
