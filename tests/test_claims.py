"""Known claims."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from making import ROOT, column, png, read, saan, write
from saan.bank.claim_index import ClaimIndex
from saan.content.words import WORD_TERMS, is_claim, terms
from saan.index.vectors import unit

pytestmark = pytest.mark.slow

WATER = "The city's tap water has been poisoned, and residents must not drink it."
DEBUNKING = "Officials deny that the city's tap water has been poisoned."


def test_a_claim_is_found_in_other_words_and_languages_and_changes_no_label(score, model, tmp_path):
    known = [
        {"id": "water", "text": WATER, "image": None, "label": "fake", "url": "https://example.com/water"},
        {
            "id": "shark",
            "text": "A shark is swimming on the flooded motorway",
            "image": png(),
            "label": "fake",
        },
        {"id": "denial", "text": DEBUNKING, "label": "real"},
        {"id": "look", "text": "Look at this", "image": png(1), "label": "fake"},
        {"id": "short", "text": "So true", "label": "fake"},
    ]
    listing = write(tmp_path / "known.parquet", known)
    printed = saan("bank", "add", tmp_path / "bank", listing, "--model", model)
    assert "posts 4, new pictures 2, new claims 3" in printed
    assert "too few words to be a claim: 1" in printed
    expected = {
        f"RT @someone: {WATER.upper()} https://example.com/a": "water",
        "Residents, do NOT drink from the tap!! They poisoned the city water #PoisonedWater": "water",
        "El agua del grifo de la ciudad ha sido envenenada y los vecinos no deben beberla": "water",
        "一条鲨鱼在被洪水淹没的高速公路上游泳": "shark",
        DEBUNKING: "denial",
        "Look at this": None,
        "The city has been busy, and it is not a surprise that we must all be on the road by six": None,
        "I drink a glass of water with my lunch": None,
    }
    posts = [{"text": text} for text in expected]
    rows = score(posts, "--bank", tmp_path / "bank", "--audit-share", 0)
    assert column(rows, "claim_match_id") == list(expected.values())
    assert (rows[0]["claim_match_score"], rows[0]["claim_match_url"]) == (1, "https://example.com/water")
    assert all("claim_match" in row["review_reason"] for row in rows[:4])
    assert not rows[4]["needs_review"]
    assert column(rows, "p_fake") == column(score(posts), "p_fake")


def test_the_example_claims_are_found_in_the_example_posts(model, tmp_path):
    options = ("--bank", tmp_path / "bank", "--model", model, "-o", tmp_path / "out.parquet")
    saan("bank", "add", tmp_path / "bank", ROOT / "examples/claims.csv", "--model", model)
    saan("score", ROOT / "examples/posts.jsonl", *options)
    found = {row["id"]: row["claim_match_id"] for row in read(tmp_path / "out.parquet")}
    assert [found[post] for post in "2679"] == ["giant-cat", "space-cup", "first-pilot", "missile-base"]
    assert [found[post] for post in ("1", "8", "10", "11")] == [None] * 4


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Vaccines cause autism", True),
        ("北京发生地震", True),
        ("地震了", False),
        ("बहुत बढ़िया", False),
        ("! ? 😱", False),
    ],
)
def test_a_claim_has_three_words_in_any_script(text, expected):
    assert is_claim(text) == expected


@settings(max_examples=10)
@given(st.lists(st.text(), min_size=1, max_size=12), st.text())
def test_any_texts_get_scores_between_0_and_1(known, text):
    assert all(0 <= term < 2 * WORD_TERMS for term in terms(text))
    embeddings = unit(np.random.default_rng(0).normal(size=(len(known), 8)).astype(np.float32))
    [ranked] = ClaimIndex(embeddings, list(map(terms, known))).rank(embeddings[:1], [terms(text)])
    assert sorted(candidate.place for candidate in ranked) == list(range(len(known)))
    assert all(0 <= candidate.score <= 1 for candidate in ranked)
