"""What is known of one row before the queue is made, and the score columns that are written for it."""

from typing import NamedTuple

import pyarrow as pa

from saan.queueing.match_columns import MATCH_COLUMNS


class Result(NamedTuple):
    """One row of the journal, so its values are SQLite's. `file` numbers the input within the journal."""

    file: int
    row: int
    status: str
    # At the model's own share of fakes.
    p_fake: float | None = None
    p_claim: float | None = None
    similarity: float | None = None
    error: str | None = None
    # Whether a later try may mend the error.
    retryable: bool = False
    picture_hash: str | None = None
    # A JSON list.
    picture_hashes: str | None = None
    pictures_read: int = 0
    scored_picture: int | None = None
    picture_error: str | None = None
    picture_text: str | None = None
    # Those of the pictures that were read, joined.
    fingerprints: bytes | None = None
    claim: bytes | None = None
    # See cut_texts.py.
    opening: str | None = None
    is_cut: bool = False
    reach: float | None = None
    post_id: str | None = None
    # In seconds since 1970.
    time: float | None = None
    # See `stories.contents.Content`.
    wording_key: bytes | None = None
    wording: str | None = None
    meaning: bytes | None = None
    embeddings: bytes | None = None
    unfit: bool = False
    # A JSON list; see match_columns.py for this and the fields below.
    matches: str | None = None
    # The evidence of a fake, from 0 to 1.
    picture_strength: float = 0
    claim_strength: float = 0
    cleared: bool = False
    reuses_picture: bool = False
    is_reopened: bool = False
    # It has a word such as "hoax", which the fakes that it matches lack.
    denies: bool = False
    decided_fake: str | None = None
    words_decided: bool = False
    pictures_decided: bool = False


# A column named like a field of `Result` gets that field's value, unless the queue gives it another.
SCORE_SCHEMA = pa.schema(
    {
        "predicted_label": pa.string(),
        "p_fake": pa.float64(),
        "p_claim": pa.float64(),
        "similarity": pa.float64(),
        "status": pa.string(),
        "error": pa.string(),
        "model_id": pa.string(),
        "needs_review": pa.bool_(),
        "review_reason": pa.string(),
        "review_priority": pa.float64(),
        "repost_group": pa.string(),
        "picture_hash": pa.string(),
        "picture_hashes": pa.list_(pa.string()),
        "pictures_read": pa.int64(),
        "scored_picture": pa.int64(),
        "picture_error": pa.string(),
        **MATCH_COLUMNS,
        "picture_text": pa.string(),
        "story": pa.string(),
        "earlier_use": pa.struct(
            {
                "id": pa.string(),
                "time": pa.timestamp("ms", "UTC"),
                "story": pa.string(),
                "part": pa.string(),
                "row": pa.int64(),
            }
        ),
        "audit_chance": pa.float64(),
        "decided": pa.string(),
    }
)
