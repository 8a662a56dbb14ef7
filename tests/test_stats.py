"""`saan stats`, on nights that are written by hand, scored, or stored by earlier releases."""

import json
import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from making import ROOT, column, labelled_rows, read, saan, write
from saan.queueing.results import SCORE_SCHEMA
from saan.scanning.output.destination import METADATA_KEY, Provenance, Source

MARKUP = "<script>alert(1)</script>[bold]\x1b[31m"


def post(story, reason=None, **columns):
    return {"story": story, "repost_group": story, "review_reason": reason} | columns


def match(entry, score, part="text", label="fake"):
    columns = "match" if part == "picture" else "claim_match"
    record = {"entry": entry, "score": score, "part": part, "label": label, "kind": "claim"}
    return {f"{columns}_label": label, f"{columns}_score": score, "matches": [record]}


class Team:
    def __init__(self, folder):
        self.scored, self.decisions, self.nights = folder / "scored", folder / "decisions", {}
        self.decisions.mkdir()

    def scan(self, day, *posts):
        usual = {"status": "text_only", "review_priority": 0.1, "time": f"2026-03-0{day}T12:00Z", "views": 10}
        rows = self.nights[day] = [
            usual | {"id": f"{day}-{row}", "text": f"About {given['story']}"} | given
            for row, given in enumerate(posts)
        ]
        roles = {"id": "id", "text": "text", "time": "time", "reach": "views"}
        provenance = Provenance(
            sources=[Source(location=f"{day}.jsonl", rows=len(rows), roles=roles)],
            run=f"2026030{day}T230000.000000Z",
            **{"model_id": "model", "threshold": 0.5, "prevalence": 0.5, "renamed": {}},
            **dict.fromkeys(("model_folder", "image_root", "bank")),
        )
        inputs = [*((name, pa.string()) for name in ("id", "text", "time")), ("views", pa.int64())]
        schema = pa.schema([*inputs, *SCORE_SCHEMA], {METADATA_KEY: provenance.model_dump_json()})
        write(self.scored / f"{day}.scored.parquet", pa.Table.from_pylist(rows, schema))

    def mark(self, story, label, day, nights=None, group=None, hour=12, **fields):
        """As one key on the page of these nights."""
        lines = [
            {name: row[name] for name in ("id", "text", "story", "repost_group")}
            | {"label": label, "source_file": f"{night}.jsonl", "source_row": number, "picture_hash": None}
            | {"decided_at": f"2026-03-0{day}T{hour}:00:00Z"}
            | fields
            for night in nights or [day]
            for number, row in enumerate(self.nights[night])
            if row["story"] == story and group in (None, row["repost_group"])
        ]
        write(self.decisions / f"{len(list(self.decisions.iterdir()))}.jsonl", lines)

    def figures(self, scored=None):
        return figures_of(scored or self.scored, "--decisions", self.decisions)


def figures_of(*arguments):
    return json.loads(saan("stats", *arguments, "--json", "-"))


@pytest.fixture
def team(tmp_path):
    return Team(tmp_path)


def test_a_decision_covers_its_story_on_every_night_and_counts_once(team):
    team.scan(1, post("a"), post("b"))
    team.scan(2, *[post("a", "labelled_fake,uncertain")] * 3, post("c", "uncertain"))
    team.scan(3, post("a", repost_group="reworded", views=500), post("b"))
    team.mark("a", "fake", 2)
    shutil.copy(team.decisions / "0.jsonl", team.decisions / "saved again.jsonl")
    figures = team.figures()
    assert column(figures["nights"], "night") == ["2026-03-01", "2026-03-02", "2026-03-03"]
    for name, counts, total in (
        ("posts", [2, 4, 2], 8),
        ("stories", [2, 2, 2], 3),
        ("waiting", [0, 1, 0], 1),
        ("reviews", [0, 1, 0], 1),
        ("fake_stories", [0, 1, 0], 1),
        ("fake_posts", [1, 3, 1], 5),
        ("fake_reach", [10, 30, 500], 540),
    ):
        assert (column(figures["nights"], name), figures["totals"][name]) == (counts, total), name
    assert column(figures["by_reason"], "reason") == ["labelled_fake", "uncertain"]
    assert [figures["largest_stories"][0][name] for name in ("story", "verdict")] == ["a", "decided fake"]

    alone = team.figures(team.scored / "3.scored.parquet")
    assert (alone["totals"]["reviews"], alone["totals"]["fake_posts"]) == (0, 1)
    assert alone["decisions"] == {"posts": 0, "unmatched": 3}
    assert "on 3 posts match no" in saan(
        "stats", team.scored / "3.scored.parquet", "--decisions", team.decisions
    )


def test_one_mark_on_several_nights_is_one_review_and_a_story_that_returns_is_another(team):
    for day in (1, 2):
        team.scan(day, post("waited", "uncertain"), post("returned", "uncertain", repost_group=str(day)))
    team.mark("returned", "fake", 1)
    for story in ("waited", "returned"):
        team.mark(story, "fake", 2, nights=[1, 2])
    nights = team.figures()["nights"]
    assert (column(nights, "reviews"), column(nights, "fake_stories")) == ([2, 1], [2, 0])


def test_only_the_decision_that_stands_counts(team):
    changes = {"changed": "real", "withdrawn": None, "doubted": "unsure", "debunking": "debunks"}
    team.scan(1, *(post(story, "uncertain") for story in (*changes, "noted", "seen")))
    team.scan(2, *map(post, changes))
    for story, label in changes.items():
        team.mark(story, label, 1, hour=13)
        team.mark(story, "fake", 1)
    team.mark("noted", None, 1, decided_at=None, noted_at="2026-03-01T12:00:00Z", note="Ask the desk")
    team.mark("seen", "fake", 1)
    team.mark("seen", "real", 1, hour=13, seen=False)
    figures = team.figures()
    outcomes = [figures["reviews"][name] for name in ("reviews", "fake", "real", "debunks", "unsure")]
    assert outcomes == [4, 1, 1, 1, 1]
    assert (figures["totals"]["fake_posts"], figures["totals"]["waiting"]) == (1, 2)


def test_a_debunking_in_a_fake_story_stays_sound_and_a_later_review_settles_a_doubt(team):
    known = match("check", 0.95)
    for day in (1, 2):
        reason = "claim_match" if day == 1 else None
        hoax, denial = post("a", reason, **known), post("a", reason, repost_group="denial", **known)
        team.scan(day, hoax, denial, post("b", "uncertain", repost_group=f"b{day}"))
    team.mark("a", "fake", 1)
    team.mark("a", "debunks", 1, group="denial", hour=13, marked_apart=True)
    team.mark("b", "unsure", 1)
    team.mark("b", "fake", 2)
    figures = team.figures()
    assert column(figures["nights"], "fake_posts") == [2, 2]
    [check] = figures["fact_checks"]
    assert [check[name] for name in ("entry", "posts", "fake_posts", "sound_posts")] == ["check", 4, 2, 2]


def test_a_review_goes_by_the_strongest_match_of_its_story(team):
    team.scan(
        1,
        post("a", "bank_match", **match("x", 0.6)),
        post("a", "bank_match", **match("y", 0.93, "picture")),
        *(post(story, "claim_match", **match("x", 0.7)) for story in "bc"),
        post("d", "claim_match", **match("z", 0.99, label="misleading")),
        post("e", **match("true", 0.99, label="real")),
    )
    for story, label in zip("abcde", ("fake", "fake", "real", "real", "real"), strict=True):
        team.mark(story, label, 1)
    figures = team.figures()
    assert [[row[name] for name in ("match", "score", "reviews", "fake")] for row in figures["by_match"]] == [
        ["picture", "0.9 or more", 1, 1],
        ["claim", "0.7 to 0.9", 2, 1],
        ["misleading", None, 1, 0],
        ["none", None, 1, 0],
    ]
    assert column(figures["by_reason"], "reason") == ["bank_match", "claim_match", "not_queued"]
    assert column(figures["fact_checks"], "entry") == ["x", "y", "z"]


def test_the_estimate_weighs_each_night_s_decided_audits(team):
    def night(day, audits, chance):
        drawn = (post(f"{day}-{n}", "audit" if n < audits else None, audit_chance=chance) for n in range(100))
        team.scan(day, *drawn, *[post("1-50", "spreading")] * (day == 2))

    night(1, 10, 0.1)
    night(2, 4, 0.04)
    night(3, 5, 0.05)
    for number in range(10):
        team.mark(f"1-{number}", "fake" if number < 2 else "real", 1)
    for number, label in enumerate(("fake", "real", "unsure")):
        team.mark(f"2-{number}", label, 2)
    team.mark("1-50", "fake", 2)
    missed = team.figures()["missed"]
    # Two stand for nine others each, one for 49, and one post of the first night was found on the second.
    assert missed["estimate"] == 2 * 9 + 49 - 1
    counts = ("audits", "audits_fake", "audits_undecided", "posts_covered", "posts_not_covered")
    assert [missed[name] for name in counts] == [12, 3, 7, 200, 100]
    assert not missed["enough_audits"]
    assert f"about {missed['audits_needed']} audits" in saan(
        "stats", team.scored, "--decisions", team.decisions
    )


def test_a_scan_s_own_audits_give_an_interval_around_the_truth(model, tmp_path):
    """Half of the posts are fake, and nothing shows which."""
    rows = [row | {"image": None} for row in labelled_rows(600, 5, signal=())]
    options = "--model", model, "--threshold", 0.999999, "--no-stories", "--audit-share", 0.3
    saan("score", write(tmp_path / "posts.parquet", rows), *options)
    scored = read(tmp_path / "posts.scored.parquet")
    place = {"source_file": str(tmp_path / "posts.parquet"), "picture_hash": None}
    lines = [
        {name: row[name] for name in ("id", "text", "label")} | place | {"source_row": number}
        for number, row in enumerate(scored)
        if row["needs_review"]
    ]
    figures = figures_of(tmp_path / "posts.scored.parquet", "--decisions", write(tmp_path / "d.jsonl", lines))
    low, high = figures["missed"]["interval"]
    assert 100 < low <= 300 - figures["totals"]["fake_posts"] <= high < 300
    assert figures["missed"]["enough_audits"]
    assert not figures["missed"]["chances_assumed"]


@pytest.mark.parametrize("version", [1, 2, 3])
def test_earlier_releases_files_give_figures(version, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(ROOT / f"tests/stored/format-{version}", tmp_path / "team"))
    rows = pq.read_table("scored").to_pylist()
    figures = figures_of("scored", "--decisions", "decisions.jsonl", "-o", "stats.html")
    with (tmp_path / "team/decisions.jsonl").open() as lines:
        labels = column(map(json.loads, lines), "label")
    assert figures["decisions"] == {"posts": len(labels), "unmatched": 0}
    assert figures["totals"]["posts"] == len(rows)
    assert figures["totals"]["fake_posts"] >= labels.count("fake") > 0
    assert figures["missed"]["chances_assumed"]


def test_an_older_run_s_audits_count_unless_their_priority_gave_them_the_place(team):
    audits = [post(str(number), "audit") for number in range(5)]
    placed = [post("high", "audit", review_priority=0.3), post("low", "next_likeliest", review_priority=0.2)]
    team.scan(1, *audits, *placed, *(post(f"other {number}") for number in range(45)))
    for story in "01234":
        team.mark(story, "fake" if story == "0" else "real", 1)
    team.mark("high", "fake", 1)
    missed = team.figures()["missed"]
    assert (missed["audits"], missed["estimate"], missed["chances_assumed"]) == (5, 9, True)


def test_the_page_is_whole_before_any_decision_and_text_stays_text(team, tmp_path):
    known = match(MARKUP, 0.9)
    known["matches"][0]["url"] = "javascript:alert(1)"
    team.scan(1, post("a", "claim_match", text=MARKUP, **known), post("b", audit_chance=0.0))
    for decisions in ([], ["--decisions", team.decisions]):
        printed = saan("stats", team.scored, *decisions, "-o", tmp_path / "stats.html")
        assert "has been reviewed yet" in printed
        assert "<script>alert(1)</script>[bold]\\x1b[31m" in printed
    page = (tmp_path / "stats.html").read_text()
    assert "&lt;script&gt;alert(1)" in page
    assert "<svg" in page
    assert not any(markup in page for markup in ("<script", "javascript:", "src=", "href="))


def test_no_input_is_written_over_and_other_files_are_no_decisions(team, tmp_path):
    team.scan(1, post("a", "uncertain"))
    team.mark("a", "fake", 1)
    for option in ("-o", "--json"):
        for target in (team.decisions / "0.jsonl", team.scored / "1.scored.parquet"):
            saan("stats", team.scored, "--decisions", team.decisions, option, target, code=2)
    posts = write(tmp_path / "posts.jsonl", [{"text": "a", "label": "fake"}])
    assert "holds no decisions" in saan("stats", team.scored, "--decisions", posts, code=1)
    assert "no scored file" in saan("stats", team.decisions, code=1)


def test_a_night_without_posts_has_figures_too(team, tmp_path):
    team.scan(1)
    team.scan(2, post("a", status="skipped"))
    figures = figures_of(team.scored, "-o", tmp_path / "stats.html")
    assert (column(figures["nights"], "posts"), figures["missed"]["estimate"]) == ([0, 0], None)
