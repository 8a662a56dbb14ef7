"""What stories take from the encoders, of a post or of something that is searched for."""

import numpy as np

from saan.encoders.encoder import Output
from saan.encoders.features import Encoded
from saan.encoders.sentences import sentence_encoder
from saan.hardware import Hardware
from saan.index.vectors import to_stored
from saan.stories.pictures import is_photo
from saan.stories.wordings import stored_meaning


def story_features(hardware: Hardware) -> dict[str, Output]:
    """A bank with claims shares this pass."""
    return {"story_embedding": Output(sentence_encoder(hardware), "embedding")}


def meaning_of(wording: str, encoded: Encoded) -> bytes:
    return stored_meaning(wording, encoded.features["story_embedding"].numpy())


def embedding_of(picture: Encoded) -> bytes:
    """From `clip_image` and `fingerprint`. A video's is the mean of its frames'."""
    embedding = np.mean([still.features["clip_image"].numpy() for still in picture.stills], 0)
    return to_stored(embedding * is_photo(picture.features["fingerprint"].numpy()))
