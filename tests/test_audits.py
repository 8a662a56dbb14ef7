"""Audits have the chances that they state, and the interval for the fakes missed covers the truth."""

import sqlite3
from collections import Counter

import numpy as np
import pytest

from saan.queueing import audits
from saan.review.stats.intervals import share_interval
from saan.review.stats.missed import PassedOver, Sample, fakes_missed


def drawn(sizes, night, share=None, places=None):
    """Each story's chance, and whether it was drawn. Its id is the same on every night, but not its posts."""
    database = sqlite3.connect(":memory:")
    database.execute(
        "CREATE TABLE ranked (story, open_posts, draw, is_open DEFAULT 1, reasons, audit_chance)"
    )
    database.executemany(
        "INSERT INTO ranked (story, open_posts, draw) VALUES (?, ?, ?)",
        ((story, int(size), audits.draw_of(str(story), night)) for story, size in enumerate(sizes)),
    )
    if share:
        audits.draw_share(database, share)
    else:
        audits.draw_exactly(database, places)
    return database.execute("SELECT audit_chance, reasons IS NOT NULL FROM ranked ORDER BY story").fetchall()


@pytest.mark.parametrize("rule", [{"share": 0.05}, {"places": 1}, {"places": 4}])
def test_a_story_is_drawn_as_often_as_its_chance_says(rule):
    sizes = [1] * 10 + [2, 3, 5, 8, 60]
    nights = np.array([drawn(sizes, night, **rule) for night in range(2000)])
    chances, is_drawn = nights[0, :, 0], nights[:, :, 1]
    assert is_drawn.mean(0) == pytest.approx(chances, abs=0.035)
    assert chances[:-1] / sizes[:-1] == pytest.approx(chances[0])
    if "places" in rule:
        assert set(is_drawn.sum(1)) == {rule["places"]}
        assert chances.sum() == pytest.approx(rule["places"])


def week(random, rules, tail, fake_share, decided):
    """The figures, and the true number of fake posts that no audit found."""
    samples, missed = [], 0
    for rule in rules:
        sizes = np.minimum(random.zipf(tail, 400), 2000)
        is_fake = random.random(len(sizes)) < fake_share(sizes)
        kinds = [Sample(), Sample()]
        for size, fake, (chance, is_drawn) in zip(
            sizes.tolist(), is_fake, drawn(sizes, random.random(), **rule), strict=True
        ):
            story, sample = PassedOver(size, chance), kinds[chance == 1]
            sample.stories[story] += 1
            if is_drawn and random.random() < decided:
                sample.audits.append((story, size * fake))
            else:
                missed += size * fake
        samples += kinds
    return fakes_missed(samples, 100), missed


UNEVEN = [{"places": 4}, {"places": 40}, {"share": 0.05}]
WEEKS = {
    "usual": ([{"share": 0.05}] * 3, 3, lambda sizes: 0.1, 1),
    "heavy tail, with the large stories fake": (UNEVEN, 1.8, lambda sizes: 0.02 + 0.4 * (sizes > 10), 1),
    "heavy tail, with the small stories fake": (UNEVEN, 1.8, lambda sizes: 0.3 * (sizes == 1), 1),
    "uneven nights, and audits left undecided": ([{"places": 25}, {"places": 150}], 2.5, lambda _: 0.1, 0.6),
    "mostly no fake among the audits": ([{"places": 10}] * 2, 2.5, lambda sizes: 0.02, 1),
    "half of all audited": ([{"share": 0.5}] * 2, 3, lambda sizes: 0.02, 1),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", WEEKS)
@pytest.mark.slow
def test_the_interval_covers_the_fakes_missed_and_the_estimate_is_unbiased(name):
    random = np.random.default_rng(0)
    weeks = [week(random, *WEEKS[name]) for _ in range(200)]
    weeks = [(figures, missed) for figures, missed in weeks if not figures["posts_not_covered"]]
    low, high = np.transpose([figures["interval"] for figures, _ in weeks])
    estimates, truths = np.transpose([(figures["estimate"], missed) for figures, missed in weeks])
    assert len(weeks) > 150
    assert np.mean((low <= truths) & (truths <= high)) >= 0.94
    errors = estimates - truths
    assert abs(errors.mean()) < 3 * errors.std() / len(errors) ** 0.5
    # An interval from nothing to everything would cover it too.
    assert np.median(high / [figures["posts_covered"] for figures, _ in weeks]) < 0.6
    if "no fake" in name:
        assert np.mean([not figures["audits_fake"] for figures, _ in weeks]) > 0.5


def even_sample(audited, fake, posts=100_000):
    story = PassedOver(1, audited / posts)
    return Sample(Counter({story: posts}), [(story, 1)] * fake + [(story, 0)] * (audited - fake))


@pytest.mark.parametrize(("audited", "fake"), [(20, 0), (50, 1), (100, 5)])
def test_as_many_audits_as_it_asks_for_are_enough(audited, fake):
    few = fakes_missed([even_sample(audited, fake)], 0)
    assert not few["enough_audits"]
    for factor, is_enough in ((1.1, True), (0.8, False)):
        more = round(factor * few["audits_needed"])
        assert (
            fakes_missed([even_sample(more, round(more * fake / audited))], 0)["enough_audits"] is is_enough
        )


def test_with_equal_chances_the_interval_is_the_textbook_s():
    figures = fakes_missed([even_sample(500, 10)], 0)
    assert figures["estimate"] == 1990
    assert np.divide(figures["interval"], 99_500) == pytest.approx(share_interval(10, 500), rel=0.02)
    assert share_interval(0, 10) == pytest.approx((0, 0.3085), abs=1e-4)
    assert share_interval(7, 10) == pytest.approx((0.3475, 0.9333), abs=1e-4)
