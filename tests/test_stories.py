"""Stories within a run, and the index that finds them."""

import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageOps

from edits import EDITS, jpeg
from making import ROOT, column, png, read, saan, write
from saan.index import neighbours
from saan.index.matrix import Matrix
from saan.stories import linkage, pictures
from saan.stories.wordings import MEANING_CHANNELS, stored_meaning
from screenshots import LAYOUTS

WATER = [
    "The city's tap water has been poisoned, and residents must not drink it",
    "Do NOT drink from the tap!! They poisoned the city water, tell the residents",
    "El agua del grifo de la ciudad ha sido envenenada y los vecinos no deben beberla",
]
UNRELATED = [
    "The council has approved a new cycle lane along the river",
    "Our striker scored twice in the last minutes of the final",
    "Interest rates will stay where they are until the spring",
    "A rare orchid has flowered in the botanical garden",
    "Tickets for the jazz festival go on sale on Friday",
    "Astronomers have found a planet with three suns",
]


def partition(rows):
    numbers = {}
    return [numbers.setdefault(story, len(numbers)) for story in column(rows, "story")]


def test_a_claim_in_any_wording_or_language_is_one_story(score):
    rows = score([{"text": text} for text in (*WATER, *UNRELATED[:2], f"RT @a: {WATER[0]}")])
    assert partition(rows) == [0, 0, 0, 1, 2, 0]
    assert len(set(column(rows, "repost_group"))) == 5
    alone = score([{"text": text} for text in WATER], "--no-stories")
    assert column(alone, "story") == column(alone, "repost_group")


def test_a_picture_joins_its_captions_and_a_logo_or_a_stock_phrase_joins_nothing(score):
    captions = [
        "A shark swims along the flooded motorway",
        "Can't believe that shark in the flood water",
        "Wow",
        None,
    ]
    posts = [{"text": caption, "image": png(1)} for caption in captions] + [{"text": captions[0]}]
    assert set(partition(score(posts))) == {0}
    with_logo = [{"text": text, "image": png(2)} for text in UNRELATED]
    with_phrase = [
        {"text": f"BREAKING NEWS, please share before they delete it: {text}"} for text in UNRELATED
    ]
    with_short_caption = [{"text": "Look at this", "image": png(n)} for n in range(6)]
    tags = "#love #happy #photooftheday #beautiful #summer #friends #smile"
    with_hashtags = [{"text": f"{name} {tags}"} for name in ("Cake", "Rex", "Oslo", "Gym", "Mum", "Surf")]
    for posts in (with_logo, with_phrase, with_short_caption, with_hashtags):
        assert partition(score(posts)) == list(range(6))


def test_texts_in_a_script_that_the_encoder_never_learnt_stay_apart(score):
    scripts = [range(0x13A0, 0x13F4), range(0x1C5A, 0x1C77), range(0x2D30, 0x2D60), range(0xF40, 0xF47)]
    draw = random.Random(0)
    texts = [
        " ".join("".join(map(chr, draw.choices(letters, k=5))) for _ in range(8)) for letters in scripts * 3
    ]
    assert partition(score([{"text": text} for text in [*texts, texts[0] + " ok"]])) == [*range(12), 0]


def test_edited_copies_of_a_photo_are_one_story_and_screenshots_of_one_app_are_not(tmp_path):
    photo, draw = Image.open(ROOT / "examples/pictures/cat.jpg"), random.Random(0)
    shown = [photo, EDITS["cropped"](photo, draw), EDITS["mirrored"](photo, draw)]
    shown += [LAYOUTS["phone"](text, draw) for text in UNRELATED[:3]]
    saan("score", write(tmp_path / "p.parquet", [{"image": jpeg(picture)} for picture in shown]))
    assert partition(read(tmp_path / "p.scored.parquet")) == [0, 0, 0, 1, 2, 3]


def test_resized_screenshots_stay_in_their_originals_group_in_a_large_run(score, monkeypatch):
    monkeypatch.setattr(neighbours, "BLOCK_ROWS", 16)
    shots = [draw(text, random.Random(0)) for draw in LAYOUTS.values() for text in UNRELATED]
    copies = [jpeg(ImageOps.scale(shot, scale), 75) for scale in (1, 0.75, 0.6) for shot in shots]
    groups = column(score([{"image": copy} for copy in copies]), "repost_group")
    assert len(set(groups)) == len(shots)
    assert groups == groups[: len(shots)] * 3


def vectors_of(meanings):
    meanings = meanings / np.linalg.norm(meanings, axis=1, keepdims=True)
    rows = [np.frombuffer(stored_meaning("", meaning), np.int8) for meaning in meanings]
    return Matrix(np.concatenate([row, row]) for row in rows)


@settings(max_examples=8)
@given(st.lists(st.integers(1, 90), min_size=1, max_size=8), st.integers(0, 9))
def test_planted_stories_are_found_whole_across_blocks(sizes, seed):
    draw = np.random.default_rng(seed)
    planted = draw.permutation(np.repeat(np.arange(len(sizes) + 100), [*sizes, *[1] * 100]))
    centres = draw.normal(size=(len(planted), MEANING_CHANNELS))
    with pytest.MonkeyPatch.context() as patch:
        for module in (neighbours, linkage):
            patch.setattr(module, "BLOCK_ROWS", 64)
        found = linkage.link(vectors_of(centres[planted] + 0.3 * draw.normal(size=centres.shape)))
    assert len(set(found)) == len(set(planted)) == len(set(zip(found, planted, strict=True)))


def test_a_chain_of_near_neighbours_is_no_story():
    steps = np.random.default_rng(0).normal(size=(60, MEANING_CHANNELS))
    found = linkage.link(vectors_of(np.stack([steps[start : start + 6].sum(0) for start in range(54)])))
    assert 1 < np.bincount(found).max() <= 12


def test_islands_of_copies_are_joined():
    draw = np.random.default_rng(0)
    picture = draw.integers(-100, 100, 1057)
    islands = [picture + draw.integers(-2, 3, 1057) for _ in range(3)]
    rows = Matrix(island + (np.arange(1057) == n) for island in [*islands, -picture] for n in range(8))
    assert pictures.joined(rows, pictures.copy_pairs, np.arange(32)).tolist() == [0] * 24 + [1] * 8
