"""What is known of one row before the queue is made, and the score columns that are written for it."""

from typing import NamedTuple

import pyarrow as pa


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
    # Those of the pictures that were read, joined.
    fingerprints: bytes | None = None
    claim: bytes | None = None
    reach: float | None = None
    unfit: bool = False
    match_id: str | None = None
    match_label: str | None = None
    match_score: float | None = None
    match_picture: int | None = None
    # It repeats an entry marked real in its claim and in every picture, and matches no known fake.
    cleared: bool = False
    claim_match_id: str | None = None
    claim_match_label: str | None = None
    claim_match_score: float | None = None
    claim_match_url: str | None = None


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
        "match_id": pa.string(),
        "match_label": pa.string(),
        "match_score": pa.float64(),
        "match_picture": pa.int64(),
        "claim_match_id": pa.string(),
        "claim_match_label": pa.string(),
        "claim_match_score": pa.float64(),
        "claim_match_url": pa.string(),
    }
)
