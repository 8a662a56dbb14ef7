"""Which later posts a decision covers, and which it must leave alone."""

import pytest

from making import column, png, saan, write
from saan.bank.claims.denials import adds_denial
from test_history import SHARK, night  # noqa: F401
from test_stories import UNRELATED, WATER

REMARK = "You really need to take a look at this"


@pytest.fixture
def next_night(night, model, tmp_path):  # noqa: F811
    """Scores posts after a first night, each of whose posts was decided as its `verdict` says."""

    def run(decided, posts):
        source = {"source_file": str(tmp_path / "in/1.parquet"), "image_column": "image"}
        decisions = [
            {name: row[name] for name in ("text", "story", "picture_hash")}
            | source
            | {"id": f"decided-{number}", "source_row": number, "label": row["verdict"]}
            for number, row in enumerate(night("1", decided))
        ]
        saan("bank", "add", tmp_path / "bank", write(tmp_path / "d.jsonl", decisions), "--model", model)
        return night(
            "2", [{"text": text, "image": image} for text, image in posts], "--bank", tmp_path / "bank"
        )

    return run


def test_a_decision_covers_a_hoax_in_new_words_and_not_its_debunking(next_night):
    posts = [WATER[1], f"This is a hoax: {WATER[0]}", f"Es falso. {WATER[0]}"]
    rows = next_night([{"text": WATER[0], "image": png(1), "verdict": "fake"}], [(p, png(1)) for p in posts])
    assert column(rows, "decided") == ["fake", None, None]
    assert column(rows, "needs_review") == [False, True, True]


def test_the_remark_over_a_fake_picture_is_no_claim(next_night):
    posts = [(REMARK, png(2)), (REMARK, png(3)), (f"{REMARK}. {UNRELATED[0]}", None), (REMARK, png(1))]
    rows = next_night([{"text": REMARK, "image": png(1), "verdict": "fake"}], posts)
    assert column(rows, "decided") == [None, None, None, "fake"]
    assert column(rows[:3], "matches") == [[], [], []]
    assert len(set(column(rows, "story"))) == 4


def test_a_true_picture_in_a_fake_story_is_not_covered_as_fake(next_night):
    decided = [
        {"text": SHARK[0], "image": png(1), "verdict": "fake"},
        {"text": SHARK[1], "image": png(2), "verdict": "real"},
    ]
    rows = next_night(decided, [(SHARK[0], png(1)), (SHARK[0], png(2))])
    assert rows[0]["story"] == rows[1]["story"]
    assert column(rows, "decided") == ["fake", None]
    assert column(rows, "needs_review") == [False, True]


@pytest.mark.parametrize(
    ("text", "claim", "denies"),
    [
        ("ＦＡＫＥ! The dam has burst", "The dam has burst", True),
        ("官方辟谣：大坝决堤", "大坝决堤", True),
        ("It isn’t true that the dam has burst", None, True),
        ("The moon landing was FAKED", "They faked the moon landing", False),
        ("Debunked: the moon landing was faked", "They faked the moon landing", True),
        ("A fabulous nebulosa", None, False),
        (None, "Fake", False),
    ],
)
def test_a_denial_counts_unless_the_claim_has_that_word_too(text, claim, denies):
    assert adds_denial(text, [claim]) is denies
