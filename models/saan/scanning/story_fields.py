"""What stories need of an encoded post, as fields of its `Result`."""

from typing import Any

import numpy as np

from saan.config import Backbone
from saan.content.keys import claim_key
from saan.content.text import storable
from saan.content.words import is_claim
from saan.encoders.encoder import Output
from saan.encoders.features import Encoded, EncodedPost
from saan.encoders.sentences import sentence_encoder
from saan.hardware import Hardware
from saan.index.vectors import to_stored
from saan.inference.model import Model
from saan.stories.pictures import is_photo
from saan.stories.wordings import CHARACTERS_READ, stored_meaning


def story_features(hardware: Hardware) -> dict[str, Output]:
    """A bank with claims shares this pass."""
    return {"story_embedding": Output(sentence_encoder(hardware), "embedding")}


def picture_tower(model: Model) -> Backbone | None:
    """The one whose embeddings stories take from the model. Trained towers differ from model to model."""
    config = model.settings.config
    is_usable = config.network.use_picture and config.network.has_fixed_embeddings
    return config.encoders.clip if is_usable else None


def story_fields(post: EncodedPost, *, has_tower: bool) -> dict[str, Any]:
    """A post's wording is its caption or, if that is too short to be a claim, the words in its pictures."""
    fields: dict[str, Any] = {"embeddings": b"".join(map(_embedding, post.pictures)) if has_tower else None}
    in_pictures = [(wording.text, encoded) for wording, encoded in post.picture_wordings]
    for text, encoded in [(post.cleaned_text, post.text), *in_pictures]:
        if encoded and is_claim(text, is_caption=bool(post.places)):
            meaning = stored_meaning(text, encoded.features["story_embedding"].numpy())
            return fields | {
                "wording_key": claim_key(text),
                "wording": storable(text[:CHARACTERS_READ]),
                "meaning": meaning,
            }
    return fields


def _embedding(picture: Encoded) -> bytes:
    """A video's is the mean of its frames'."""
    embedding = np.mean([still.features["clip_image"].numpy() for still in picture.stills], 0)
    return to_stored(embedding * is_photo(picture.features["fingerprint"].numpy()))
