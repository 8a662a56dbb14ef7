"""What stories need of an encoded post, as fields of its `Result`."""

import re
from typing import Any

from saan.bank.claims.remarks import is_remark
from saan.config import Backbone
from saan.content.keys import claim_key
from saan.content.text import storable
from saan.content.words import is_claim
from saan.encoders.features import Encoded, EncodedPost
from saan.inference.model import Model
from saan.stories.features import embedding_of, meaning_of
from saan.stories.wordings import CHARACTERS_READ

# In ASCII only: where words have no spaces between them, a hashtag's end cannot be told.
_HASHTAG = re.compile(r"#[!-~]+")
_MANY_HASHTAGS = 3


def picture_tower(model: Model) -> Backbone | None:
    """The one whose embeddings stories take from the model. Trained towers differ from model to model."""
    config = model.settings.config
    is_usable = config.network.use_picture and config.network.has_fixed_embeddings
    return config.encoders.clip if is_usable else None


def story_fields(post: EncodedPost, *, has_tower: bool) -> dict[str, Any]:
    """A post's wording is its caption or, if that claims nothing, the words in its pictures."""
    fields: dict[str, Any] = {"embeddings": b"".join(map(embedding_of, post.pictures)) if has_tower else None}
    in_pictures = [(wording.text, encoded) for wording, encoded in post.picture_wordings]
    for text, encoded in [(post.cleaned_text, post.text), *in_pictures]:
        if encoded and _states_a_claim(text, encoded, is_caption=bool(post.places)):
            meaning = meaning_of(text, encoded)
            return fields | {
                "wording_key": claim_key(text),
                "wording": storable(text[:CHARACTERS_READ]),
                "meaning": meaning,
            }
    return fields


def _states_a_claim(text: str, encoded: Encoded, *, is_caption: bool) -> bool:
    if is_caption and is_remark(text, encoded.features["story_embedding"].numpy()):
        return False
    return is_claim(text, is_caption=is_caption) and not _is_list_of_hashtags(text)


def _is_list_of_hashtags(text: str) -> bool:
    """Such lists resemble each other, and claim nothing."""
    rest, hashtags = _HASHTAG.subn(" ", text)
    return hashtags >= _MANY_HASHTAGS and not is_claim(rest, is_caption=True)
