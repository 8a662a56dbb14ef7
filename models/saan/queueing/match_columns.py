"""A verdict as the journal keeps it, and the output's columns that are derived from it."""

import json
from typing import Any

import pyarrow as pa

from saan.bank.claims.denials import adds_denial
from saan.bank.verdicts import Match, Verdict

# A picture may be in the bank under thousands of captions.
_MOST_MATCHES = 20
# A weaker match with a decision is itself worth a review.
_SURE = 0.8
_RECORD = {
    "kind": pa.string(),
    "entry": pa.string(),
    "label": pa.string(),
    "score": pa.float64(),
    "part": pa.string(),
    "picture": pa.int64(),
    "seconds": pa.float64(),
    "entry_picture": pa.string(),
    "url": pa.string(),
}
# Each with its field in the first record of a picture, or of words and links.
_OF_PICTURES = {
    "match_id": "entry",
    "match_label": "label",
    "match_score": "score",
    "match_picture": "picture",
}
_OF_CLAIMS = {
    "claim_match_id": "entry",
    "claim_match_label": "label",
    "claim_match_score": "score",
    "claim_match_url": "url",
}
MATCH_COLUMNS = {name: _RECORD[field] for name, field in (_OF_PICTURES | _OF_CLAIMS).items()} | {
    "matches": pa.list_(pa.struct(_RECORD))
}


def result_fields(verdict: Verdict, text: str | None, picture_count: int) -> dict[str, Any]:
    decisions = [match for match in verdict.matches if match.entry.origin == "decision"]
    pictures = [match for match in verdict.matches if match.part == "picture"]
    claims = [match for match in verdict.matches if match.part != "picture"]
    kept = {*pictures[:1], *claims[:1], *filter(None, [_published_check(claims)])}
    kept.update([match for match in verdict.matches if match not in kept][: _MOST_MATCHES - len(kept)])
    return {
        "matches": json.dumps([match_record(match) for match in verdict.matches if match in kept]),
        "picture_strength": max((match.strength for match in pictures), default=0),
        "claim_strength": max((match.strength for match in claims), default=0),
        "cleared": verdict.cleared,
        "reuses_picture": verdict.reuses_picture,
        "is_reopened": verdict.is_reopened,
        "denies": adds_denial(text, (match.entry.text for match in verdict.matches if match.strength)),
        "decided_fake": next(
            (match.entry.name for match in decisions if match.strength >= _SURE and not verdict.cleared), None
        ),
        "words_decided": any(match.part not in ("picture", "link") and match.strength for match in decisions),
        "pictures_decided": len({match.picture for match in decisions if match.part == "picture"})
        == picture_count,
    }


def match_columns(stored: str | None, inherited: str | None) -> dict[str, Any]:
    """`matches` is null without a bank. `inherited` is a record that the post has from its story."""
    records = ([json.loads(inherited)] if inherited else []) + json.loads(stored or "[]")
    picture: dict[str, Any] = next((record for record in records if record["part"] == "picture"), {})
    claim: dict[str, Any] = next((record for record in records if record["part"] != "picture"), {})
    if claim and not claim["url"]:
        claim = claim | {"url": _check_link(claim["label"], records)}
    return {
        **{name: picture.get(field) for name, field in _OF_PICTURES.items()},
        **{name: claim.get(field) for name, field in _OF_CLAIMS.items()},
        "matches": records if stored else None,
    }


def _check_link(label: str, records: list[dict[str, Any]]) -> str | None:
    """A decision has no link, and takes that of a check. A check that says true is none for a fake."""
    fitting = (record["url"] for record in records if label == "real" or record["label"] != "real")
    return next(filter(None, fitting), None)


def _published_check(matches: list[Match]) -> Match | None:
    return next((match for match in matches if match.entry.url), None)


def match_record(match: Match) -> dict[str, Any]:
    return match._asdict() | {"entry": match.entry.name, "label": match.entry.label, "url": match.entry.url}
