"""The rule by which entries that disagree are settled."""

import json
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from making import column, png, read, saan, write

HOAX = "The mayor is the grandson of the old dictator"
DEBUNKING = "The mayor is not the grandson of the old dictator, people"
CHECK = "https://example.com/checks/mayor"


def decision(text, label, day, post="p"):
    where = {"source_file": "night.parquet", "source_row": 0, "picture_hash": None, "pictures": []}
    return {"id": post, "text": text, "label": label, "decided_at": f"2026-03-{day:02}T10:00:00Z"} | where


def published(text, rating, day, url=CHECK):
    rated = {"claimReviewed": text, "reviewRating": {"alternateName": rating}, "name": "Who is the mayor?"}
    return rated | {"url": url, "datePublished": f"2026-03-{day:02}", "author": {"name": "Example Checks"}}


def kind_of(row):
    return "decided_at" in row, "claimReviewed" in row


class Team:
    def __init__(self, model, folder):
        self.model, self.folder, self.bank = model, folder, folder / "bank"

    def add(self, *rows):
        return saan("bank", "add", self.bank, write(self.folder / "rows.jsonl", rows), "--model", self.model)

    def scan(self, *texts):
        posts = write(self.folder / "posts.jsonl", [{"text": text} for text in texts])
        saan(
            "score",
            posts,
            "--bank",
            self.bank,
            "--model",
            self.model,
            "--audit-share",
            0,
            "--threshold",
            0.999,
        )
        return read(self.folder / "posts.scored.parquet")

    def listed(self):
        return [json.loads(line) for line in saan("bank", "list", self.bank).splitlines()]


@pytest.fixture
def team(model, tmp_path):
    return Team(model, tmp_path)


def test_of_decisions_on_reposts_the_latest_counts(team):
    team.add(decision(HOAX, "fake", 2, "first"))
    team.add(decision(HOAX, "real", 1, "first"), decision(f"RT @a: {HOAX}", "real", 1, "second"))
    assert team.scan(HOAX)[0]["claim_match_label"] == "fake"
    team.add(decision(HOAX.upper(), "real", 3, "third"))
    repeat, reworded = team.scan(HOAX, "Our mayor is the grandson of the old dictator!")
    assert (repeat["needs_review"], reworded["needs_review"]) == (False, False)
    assert column(reworded["matches"], "entry") == ["third"]


def test_a_real_entry_hides_no_fake_and_clears_only_its_repeats(team):
    team.add({"text": HOAX, "label": "fake"}, {"text": DEBUNKING, "label": "real"})
    hoax, debunking = team.scan("The mayor is the grandson of the old dictator, people", DEBUNKING)
    assert (hoax["claim_match_label"], hoax["review_reason"]) == ("fake", "claim_match")
    assert (debunking["claim_match_label"], debunking["needs_review"]) == ("real", False)
    assert column(debunking["matches"], "label") == ["real", "fake"]


def test_a_decision_keeps_the_link_of_a_check_and_holds_until_a_newer_one(team):
    team.add(published(HOAX, "False", 2))
    team.add(decision(DEBUNKING, "real", 3), decision(f"{HOAX}, they say", "fake", 3, "q"))
    cleared, fake = team.scan(DEBUNKING, f"{HOAX}, they say")
    assert not cleared["needs_review"]
    assert (fake["claim_match_id"], fake["claim_match_url"]) == ("q", CHECK)
    kept = [team.listed()[0][name] for name in ("publisher", "title", "rating", "date")]
    assert kept == ["Example Checks", "Who is the mayor?", "False", "2026-03-02T23:59:59+00:00"]
    team.add(published(DEBUNKING, "False", 4))
    assert team.scan(DEBUNKING)[0]["needs_review"]


def test_a_published_true_clears_nothing_and_a_misleading_claim_ranks_below_a_false_one(team, score):
    others = ["Schools will stay closed for the whole year", "The river bridge has fallen into the water"]
    team.add(published(HOAX, "True", 9, "https://shop.example/ad"), published(HOAX, "False", 1))
    team.add(published(others[0], "Misleading", 1), published(others[1], "True", 1))
    rows = score([{"text": text} for text in (HOAX, *others)], "--bank", team.bank, "--threshold", 1e-9)
    assert column(rows, "claim_match_label") == ["fake", "misleading", "real"]
    assert column(rows, "review_reason") == ["claim_match,labelled_fake"] * 2 + ["labelled_fake"]
    assert rows[0]["claim_match_url"] == CHECK
    assert rows[0]["review_priority"] > rows[1]["review_priority"] > rows[2]["review_priority"]


def test_many_real_copies_of_a_picture_hide_no_fake_one(team, score):
    copies = [
        {"text": "A", "image": png(size=(480 + 6 * n, 400 + 5 * n)), "label": "real"} for n in range(60)
    ]
    rows = [*copies, {"text": "B", "image": png(size=(240, 200)), "label": "fake"}]
    saan("bank", "add", team.bank, write(team.folder / "known.parquet", rows), "--model", team.model)
    posts = [{"text": text, "image": copies[9]["image"]} for text in "CA"]
    assert column(score(posts, "--bank", team.bank), "match_label") == ["fake", "real"]


def test_a_removed_entry_stays_removed_until_a_newer_decision(team):
    old = [decision(HOAX, "fake", 2), published(DEBUNKING, "False", 2)]
    for row in old:
        team.add(row)
    saan("bank", "remove", team.bank, *column(team.listed(), "id"))
    for row in [*old, decision(HOAX, "real", 1)]:
        assert "removed or decided again since: 1" in team.add(row)
    assert team.listed() == []
    assert b"dictator" not in (team.bank / "bank.sqlite").read_bytes()
    team.add(decision(HOAX, "fake", 3))
    assert column(team.listed(), "id") == ["p"]


TEXTS, DAYS = st.sampled_from([HOAX, DEBUNKING]), st.integers(1, 3)
EVIDENCE = st.lists(
    st.builds(decision, TEXTS, st.sampled_from(["fake", "real", "unsure"]), DAYS, st.sampled_from("pq"))
    | st.builds(
        lambda text, rating, day: published(text, rating, day, f"{CHECK}/{rating}"),
        TEXTS,
        st.sampled_from(["True", "False"]),
        DAYS,
    )
    | st.builds(
        lambda text, label: {"id": label, "text": text, "label": label},
        TEXTS,
        st.sampled_from(["fake", "real"]),
    ),
    min_size=2,
    max_size=6,
)


@pytest.mark.slow
@settings(max_examples=25)
@given(EVIDENCE, st.data())
def test_the_order_of_rows_files_and_runs_changes_no_verdict(model, rows, data):
    def verdicts(runs):
        with tempfile.TemporaryDirectory() as folder:
            team = Team(model, Path(folder))
            for files in runs:
                for number, file in enumerate(files):
                    write(team.folder / f"run/{number}.jsonl", file)
                saan("bank", "add", team.bank, team.folder / "run", "--model", model)
                for file in (team.folder / "run").iterdir():
                    file.unlink()
            scanned = team.scan(HOAX, DEBUNKING)
        names = (
            "claim_match_label",
            "claim_match_score",
            "claim_match_url",
            "review_reason",
            "review_priority",
        )
        return [column(scanned, name) for name in names]

    by_kind = [[row for row in rows if kind_of(row) == kind] for kind in dict.fromkeys(map(kind_of, rows))]
    shuffled = data.draw(st.permutations([*rows, rows[0]]))
    together = verdicts([[same[::2], same[1::2] or same] for same in by_kind])
    assert verdicts([[[row]] for row in shuffled]) == together
    # No real entry of other words, and no published "True", can hide a hoax.
    on_hoax = [row for row in rows if HOAX in row.values() and "True" not in str(row)]
    if on_hoax and all(row.get("label", "fake") == "fake" for row in on_hoax):
        assert together[0][0] == "fake"
