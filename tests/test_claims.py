"""Known claims."""

import csv
from functools import partial
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from making import ROOT, column, png, read, saan, write
from saan.bank.claims.evidence import Reading, evidence
from saan.bank.claims.score import probabilities
from saan.bank.claims.search import Statement, shard_arrays, shortlists
from saan.content.passages import MAX_CHARACTERS, PASSAGE_CHARACTERS, passages, tidied
from saan.content.words import is_claim, is_stem, terms
from saan.index.shards import write_shard
from saan.index.terms import document_frequencies, inverted, overlaps
from saan.index.vectors import unit

WATER = "The city's tap water has been poisoned, and residents must not drink it."
DEBUNKING = "Officials deny that the city's tap water has been poisoned."


@pytest.mark.slow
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


@pytest.mark.slow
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


def benchmark_table(name):
    with (ROOT / f"benchmarks/{name}.csv").open(encoding="utf-8") as file:
        return [row for row in csv.DictReader(file) if row["split"] == "test"]


@pytest.fixture
def claims_found(score, model, tmp_path):
    """For each post, the ids of the claims that it matches."""

    def find(claims, posts):
        known = [{"id": name, "text": text, "label": "fake"} for name, text in claims.items()]
        saan("bank", "add", tmp_path / "bank", write(tmp_path / "known.jsonl", known), "--model", model)
        rows = score([{"text": text} for text in posts], "--bank", tmp_path / "bank")
        return [{match["entry"] for match in row["matches"] or ()} for row in rows]

    return find


@pytest.mark.slow
def test_in_every_script_a_repost_matches_and_another_sentence_does_not(claims_found):
    rows = benchmark_table("harmless")
    claims = {row["language"]: row["post"] for row in rows[::2]}
    reposts = [f"{text} 2024" for text in claims.values()]
    found = claims_found(claims, [*reposts, *(row["post"] for row in rows[1::2])])
    assert [language for language, ids in zip(claims, found, strict=False) if language not in ids] == []
    # Some are near translations of each other, so only the sentence in the same language must not match.
    assert [
        language for language, ids in zip(claims, found[len(claims) :], strict=True) if language in ids
    ] == []


@pytest.mark.slow
def test_a_claim_is_found_late_in_a_long_post_and_without_spaces_but_not_in_a_headline(claims_found):
    photo = "A photo shows a man standing on the roof of the cathedral during the fire."
    chatter = " ".join(row["post"] for row in benchmark_table("harmless"))
    expected = {
        f"{chatter}. The tap water in the city has been poisoned, residents must not drink it!": {"water"},
        f"{chatter}.": set(),
        "THECITYS TAPWATERHASBEEN POISONED ANDRESIDENTS MUSTNOTDRINKIT 12:41 Share Like": {"water"},
        "There was a man standing on the cathedral's roof while it burned": {"photo"},
        "Cathedral damaged by fire": set(),
    }
    assert claims_found({"water": WATER, "photo": photo}, expected) == list(expected.values())


@pytest.mark.slow
def test_many_wordings_of_a_claim_do_not_hide_it(claims_found):
    openings = (
        "Warning:",
        "Please share.",
        "Just in:",
        "My cousin says",
        "Urgent!",
        "Wake up,",
        "Confirmed:",
    )
    endings = (
        "Stay safe.",
        "Tell everyone.",
        "The media are silent.",
        "Buy bottles.",
        "Unbelievable.",
        "Why?",
    )
    claims = {f"{first} {last}": f"{first} {WATER} {last}" for first, last in product(openings, endings)}
    [found] = claims_found(claims, ["They poisoned the tap water in our city, residents should not drink it"])
    assert len(found) > 1


def test_tidying_spells_out_hashtags_and_drops_repeats_emoji_and_shouting():
    post = "SHARK ON THE ROAD 😱 says the BBC #HurricaneSandy. "
    assert tidied(post * 3) == "Shark on the road says the BBC Hurricane Sandy."
    assert "late" not in tidied("-" * MAX_CHARACTERS + " late")


@given(st.lists(st.sampled_from(["word ", "end. ", "字" * 70, "。", "x" * 500]), max_size=60).map("".join))
def test_passages_hold_all_of_a_text(text):
    found = passages(text)
    assert "".join(found).replace(" ", "") == text.replace(" ", "")
    assert max(map(len, found)) <= PASSAGE_CHARACTERS


def test_runs_of_letters_ignore_spaces_case_and_accents():
    spaced, joined = terms("Água está envenenada"), terms("AGUAESTA envenenada")
    assert list(spaced[~is_stem(spaced)]) == list(joined[~is_stem(joined)])
    assert is_stem(spaced).sum() == 3


TERMS = st.sets(st.sampled_from([0, 1, 7, 8, 2**31, 2**32 - 1]), min_size=1).map(sorted)


@settings(max_examples=25)
@given(st.lists(TERMS, min_size=1, max_size=8), st.lists(TERMS, min_size=1, max_size=3))
def test_the_inverted_index_equals_comparing_every_row(tmp_path_factory, rows, queries):
    arrays = inverted([np.uint32(row) for row in rows])
    shard = write_shard(tmp_path_factory.mktemp("shard"), np.arange(len(rows)), arrays)
    weighted = [(np.uint32(query), np.array(query) % 5 + 1.0) for query in queries]
    for query, found in zip(queries, overlaps(shard, weighted), strict=True):
        assert list(found) == [sum(term % 5 + 1 for term in query if term in row) for row in rows]
        holding = [2 * sum(term in row for row in rows) for term in query]
        assert list(document_frequencies([shard, shard], np.uint32(query))) == holding


def scores_in_two_shards(folder, known, text, embedding_of, **chances):
    """Of the text against each known one. Embeddings are unrelated, but the text shares one."""
    embeddings = unit(np.random.default_rng(0).normal(size=(len(known) + 1, 384)).astype(np.float32))
    claims = list(map(Statement, embeddings, map(terms, known)))
    shards = [
        write_shard(folder.mktemp("shard"), rows, shard_arrays([claims[row] for row in rows]))
        for rows in np.array_split(np.arange(len(claims)), 2)
    ]
    post = Statement(embeddings[embedding_of], terms(text))
    assert sorted(shortlists([post], shards)[0]) == list(range(len(claims)))
    found = evidence(Reading(post, post.embedding[None], 0.7), claims, shards)
    return probabilities(found, **{"claims": len(claims)} | chances)


@settings(max_examples=20)
@given(st.lists(st.text(), min_size=2, max_size=12), st.text())
def test_any_texts_are_found_across_shards_and_get_a_score(tmp_path_factory, known, text):
    assert np.isfinite(scores_in_two_shards(tmp_path_factory, known, text, embedding_of=0)).all()


@settings(max_examples=10)
@given(st.permutations([row["post"] for row in benchmark_table("harmless")]))
def test_a_repeated_claim_scores_near_1_and_the_others_near_0(tmp_path_factory, sentences):
    known, unrelated = sentences[:8], sentences[8]
    scores = partial(scores_in_two_shards, tmp_path_factory, known)
    repeated, *others = scores(f"{known[0]} 2024", embedding_of=0)
    assert 0.9 < repeated < 1
    assert 0 < max(others) < 0.1
    alone = scores(unrelated, embedding_of=-1)
    assert alone.max() < 0.1
    assert (scores(unrelated, embedding_of=-1, claims=1_000_000) < alone).all()
    assert (scores(unrelated, embedding_of=-1, passages=5) < alone).all()
