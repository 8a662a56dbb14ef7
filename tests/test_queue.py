"""Labels, and which posts get a reviewer's time."""

import sqlite3

import pytest

from making import column, labelled_rows, png
from saan.config import Config, preset_config
from saan.errors import SaanError
from saan.inference.model import load_model
from saan.inference.options import ScoreOptions
from saan.inference.scripts import is_unfit
from saan.queueing.journal import Journal
from saan.queueing.queue import ReviewQueue
from saan.queueing.results import Result
from saan.stories.night import Past


@pytest.fixture
def queue(model):
    """The score columns for made-up results, each a group of its own unless it names a claim."""

    def run(results, **options):
        journal = Journal(sqlite3.connect(":memory:"))
        [file] = journal.begin(["posts"])
        usual = [
            {"status": "text_only", "claim": str(row).encode()} | fields for row, fields in enumerate(results)
        ]
        journal.add(Result(file, row, **fields) for row, fields in enumerate(usual))
        chosen = ScoreOptions(**{"audit_share": 0} | options)
        return list(ReviewQueue(journal, load_model(model), chosen, Past(0)).rows(file))

    return run


SIDE = [
    {"p_fake": 0.001, "unfit": True},
    {"p_fake": 0.001, "similarity": -1},
    {"status": "failed", "claim": None},
]


def test_each_reason_sends_a_post_to_review_and_side_reasons_can_be_turned_off(queue):
    posts = [{"p_fake": 0.9}, {"p_fake": 0.5}, {"p_fake": 0.45}, *SIDE, {"p_fake": 0.3}]
    assert column(queue(posts), "review_reason") == [
        *("labelled_fake", "labelled_fake,uncertain", "uncertain"),
        *("model_unfit", "text_far_from_picture", "failed", None),
    ]
    off = ("uncertain", "model_unfit", "text_far_from_picture", "failed")
    assert column(queue(posts, skip_reasons=off), "needs_review") == [True] * 2 + [False] * 5
    with pytest.raises(SaanError, match="not one of"):
        ScoreOptions(skip_reasons=("labelled_fake",))


def test_an_ordinary_post_may_be_far_from_its_picture(queue):
    posts = [{"p_fake": 0.01, "similarity": -1, "p_claim": p} for p in (0.1, 0.9)]
    assert column(queue(posts), "needs_review") == [False, True]


def test_a_budget_goes_to_the_likeliest_fakes_before_any_side_reason(queue):
    posts = [*SIDE * 10, {"p_fake": 0.2}, {"p_fake": 0.1}, {"p_fake": 0.7}, {"p_fake": 0.002}]
    reasons = column(queue(posts, review_budget=3), "review_reason")
    assert reasons == [None] * 30 + ["next_likeliest", "next_likeliest", "labelled_fake", None]
    assert column(queue(posts, review_budget=100), "needs_review") == [True] * 33 + [False]


def test_audits_take_no_place_from_a_post_labelled_fake(queue):
    posts = [{"p_fake": 0.9}] * 40 + [{"p_fake": 0.001}] * 40
    assert column(queue(posts, review_budget=40, audit_share=1), "needs_review") == [True] * 40 + [False] * 40


def test_order_follows_the_fake_reach_that_a_review_would_stop(queue):
    posts = [
        {"p_fake": 0.6, "reach": 10_000},
        {"p_fake": 0.1, "picture_strength": 0.99},
        *[{"p_fake": 0.6, "claim": b"reposted"}] * 10,
        {"p_fake": 0.9, "claim_strength": 0.54},
        {"p_fake": 0.9},
        {"p_fake": 0.6},
        {"p_fake": 0.001, "reach": 100_000},
        {"p_fake": 0.3},
    ]
    priorities = list(dict.fromkeys(column(queue(posts), "review_priority")))
    assert priorities == sorted(priorities, reverse=True)
    assert len(priorities) == 8


def test_known_fakes_leave_a_quarter_of_the_budget_to_new_suspects(queue):
    posts = [{"p_fake": 0.1, "claim_strength": 1}] * 20 + [{"p_fake": 0.6}] * 20
    for waiting, places in ((40, [6, 2]), (20, [8, 0])):
        queued = column(queue(posts[:waiting], review_budget=8), "needs_review")
        assert [sum(queued[:20]), sum(queued[20:])] == places


def test_a_match_that_denies_its_claim_waits_behind_the_others_and_before_a_guess(queue):
    match = {"p_fake": 0.1, "claim_strength": 1}
    rows = queue([match | {"claim_strength": 0.5}, match | {"denies": True}, {"p_fake": 0.6}])
    priorities = column(rows, "review_priority")
    assert priorities == sorted(priorities, reverse=True)
    assert column(rows, "review_reason")[1] == "claim_match"


def test_a_cleared_post_is_not_queued_again_but_its_picture_with_a_new_claim_is(queue):
    known = {"p_fake": 0.9, "reuses_picture": True}
    rows = queue([known | {"cleared": True}, known | {"p_fake": 0.1}], audit_share=1, review_budget=5)
    assert column(rows, "decided") == ["real", None]
    assert column(rows, "review_reason") == [None, "bank_match"]


def test_prevalence_rescales_p_fake_and_moves_no_label_and_no_place(queue):
    posts = [{"p_fake": p / 20} for p in range(1, 20)]
    plain, rare = (queue(posts, review_budget=12, prevalence=share) for share in (None, 0.01))
    for name in ("predicted_label", "review_reason", "review_priority"):
        assert column(rare, name) == column(plain, name)
    assert rare[9]["p_fake"] == pytest.approx(0.01)
    strict = queue(posts, prevalence=0.01, threshold=rare[17]["p_fake"])
    assert column(strict, "predicted_label") == ["real"] * 17 + ["fake"] * 2


def test_the_budget_keeps_the_most_urgent_stories_whole(score):
    rows = labelled_rows(30, 3)
    scored = score(
        rows + rows[:5] * 3, "--audit-share", 1, "--review-budget", 7, "--skip-reason", "spreading"
    )
    queued, rest = ([row for row in scored if row["needs_review"] is wanted] for wanted in (True, False))
    assert len(set(column(queued, "story"))) == 7
    assert not set(column(queued, "story")) & set(column(rest, "story"))
    assert min(column(queued, "review_priority")) >= max(column(rest, "review_priority"))


def test_a_column_can_stand_for_reach(score):
    rows = [
        row | {"views": views} for row, views in zip(labelled_rows(6)[::2], ("9", None, "1e6"), strict=True)
    ]
    few, unknown, many = column(score(rows, "--reach-column", "views"), "review_priority")
    assert many > few > unknown


def test_a_post_is_scored_by_its_most_suspect_picture(score):
    fake, real = png(1, red=250), png(2, red=5)
    lists = [[real], [fake], [real, fake], [b"junk", fake], [b"junk"] * 2, [real] * 10 + [fake]]
    rows = score([{"text": "a", "image": pictures} for pictures in lists])
    assert (
        rows[0]["p_fake"] == rows[5]["p_fake"] < rows[1]["p_fake"] == rows[2]["p_fake"] == rows[3]["p_fake"]
    )
    assert column(rows, "status") == ["ok"] * 4 + ["failed", "ok"]
    assert column(rows, "pictures_read") == [1, 1, 2, 1, 0, 10]
    assert column(rows, "scored_picture") == [1, 1, 2, 2, None, 1]
    assert rows[3]["picture_error"].startswith("1: picture is in none of the formats")
    assert rows[3]["picture_hashes"] == [None, rows[1]["picture_hash"]]
    assert "too many pictures" in rows[5]["picture_error"]


def test_only_a_script_that_the_encoders_lack_is_unfit():
    texts = ("Plain English", "新的 iPhone 发布", "Акула на улице", "ሰላም ለዓለም", "123")
    assert [is_unfit(text, Config()) for text in texts] == [False, False, False, True, False]
    assert [is_unfit(text, preset_config("paper", "zh")) for text in texts] == [
        True,
        False,
        True,
        True,
        False,
    ]
