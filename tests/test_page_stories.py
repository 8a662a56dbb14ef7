"""A story's card in Chromium: what it shows, what one key decides, and what counts as seen."""

import json
import random
from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect

from browsing import labels, page_of, reposts, scan_of, seen
from making import column, png, saan, write
from saan.reading.labelled import read_labelled
from saan.reading.options import ReadOptions

pytestmark = pytest.mark.slow

RUMOUR = [f"A shark swims down the flooded motorway, says witness {n}" for n in range(40)]
STRAYS = {"debunking": "Edited picture! No fish was ever there", "other": "Un requin nage sur l'autoroute"}
TALL = {"viewport": {"width": 1280, "height": 900}}


def match(entry, part, score, label="fake", **others):
    return {"kind": part, "entry": entry, "label": label, "score": score, "part": part} | others


@pytest.fixture(scope="module")
def scored(model, tmp_path_factory):
    """A story of 44 posts in 43 wordings, and a story of one post whose picture is that of an older one."""
    folder = tmp_path_factory.mktemp("story")
    check = {"id": "shark-check", "text": "Sharks &amp; roads", "image": png(1), "label": "fake"}
    check |= {"publisher": "checks.example", "date": "2026-11-03", "rating": "Doctored"}
    saan("bank", "add", folder / "bank", write(folder / "checks.parquet", [check]), "--model", model)
    old = scan_of(
        [{"id": "old", "text": "The flood of 2011"}], folder / "old.parquet", model, story=["flood"]
    )
    rows = [{"id": f"w{n}", "text": text, "image": png(1)} for n, text in enumerate(RUMOUR)]
    rows += [{"id": name, "text": text, "image": png(1)} for name, text in STRAYS.items()]
    rows += [rows[5] | {"id": "picture", "image": png(2)}, rows[39] | {"id": "repost"}]
    rows += [{"id": "alone", "text": "Fish &amp;amp; chips &lt;3", "image": png(3)}]
    for number, row in enumerate(rows):
        row["time"] = "2027-01-02" if number > 9 else "2027-01-01" if number else "2026-12-25"
    use = {
        "id": "old",
        "time": datetime(2011, 5, 6, tzinfo=UTC),
        "story": "flood",
        "part": str(old),
        "row": 0,
    }
    by_picture = match("shark-check", "picture", 0.9, picture=1)
    return scan_of(
        rows,
        folder / "p.parquet",
        model,
        story=["shark"] * 44 + ["fish"],
        p_fake=[0.9, *[0.5] * 44],
        predicted_label=["fake"] * 45,
        matches=[[by_picture, match("shark-check", "text", 0.7)], *[[by_picture]] * 41, *[[]] * 3],
        earlier_use=[*[None] * 44, use],
    )


@pytest.fixture(scope="module")
def page(scored):
    return page_of(scored, "--bank", scored.with_name("bank"))


def test_a_card_has_the_size_the_most_different_posts_and_each_piece_of_evidence_once(visit, page):
    tab = visit(page)
    assert tab.ids() == ["w0", "alone"]
    assert set(tab.ids(".sample")) == {"debunking", "other", "picture"}
    size = " ".join(tab.text(".size").split())
    assert size == "44 posts in 43 wordings 34 on 2027-01-02 after 9 the day before, first seen 2026-12-25"
    (known,) = tab.page.locator(".current .known").all_inner_texts()
    for fact in (
        'checks.example, 2026-11-03, rated "Doctored"',
        "picture 90%, words 70%",
        "42 of the 44 posts",
    ):
        assert fact in known
    assert "Sharks & roads" in known
    assert "first seen on 2011-05-06, in post old" in tab.text(".earlier")
    assert tab.text(".earlier .text") == "The flood of 2011"


def test_entities_are_displayed_as_letters_and_saved_as_they_came(visit, page):
    tab = visit(page)
    tab.page.fill("[name=search]", "fish & chips")
    assert tab.text(".current .text") == "Fish & chips <3"
    tab.press(["Enter", "r"])
    assert column(tab.save(), "text") == ["Fish &amp;amp; chips &lt;3"]


def test_one_key_decides_a_story_and_only_what_was_shown_is_banked(visit, page, model, tmp_path):
    tab = visit(page, **TALL)
    tab.press("f")
    assert "40 of them were not shown" in tab.text("#message")
    assert (tab.text(".marks .state"), tab.ids(".current")) == ("Marked fake, 40 unseen", ["alone"])
    tab.page.click(".sample:has-text('Edited picture') .apart")
    tab.press("d")
    decisions = tab.save()
    assert set(column(decisions, "story")) == {"shark"}
    assert [name for name, label in labels(decisions).items() if label != "fake"] == ["debunking"]
    assert seen(decisions) == {"w0", "debunking", "other", "picture"}
    printed = saan("bank", "add", tmp_path / "bank", tmp_path / "decisions.jsonl", "--model", model)
    assert "without being seen" in " ".join(printed.split())
    entries = map(json.loads, saan("bank", "list", tmp_path / "bank").splitlines())
    assert labels(entries) == {"w0": "fake", "debunking": "real", "other": "fake", "picture": "fake"}


def test_a_wording_is_seen_once_it_has_been_in_view(visit, page):
    tab = visit(page, viewport={"width": 900, "height": 260})
    tab.press("jr")  # The first key brings the card, whose samples stay below the window.
    assert seen(tab.save()) == {"w0"}
    tab.press("ko" + "j" * 6)
    tab.press("or")
    opened = seen(tab.save())
    assert {"debunking", "w39", "repost", "w1"} < opened
    assert "w20" not in opened
    tab.page.reload()
    tab.press("kkf")  # What this reviewer saw before is corrected too.
    decisions = tab.save()
    assert (set(column(decisions, "label")), seen(decisions)) == ({"fake"}, opened)


def test_a_post_whose_picture_is_missing_is_not_seen(visit, model, tmp_path):
    rows = [{"id": "gone", "text": "a", "image": png()}, {"id": "words", "text": "b", "image": None}]
    scored = scan_of(rows, tmp_path / "p.parquet", model)
    (tmp_path / "p.parquet").unlink()
    tab = visit(page_of(scored))
    tab.press("rr")
    assert seen(tab.save()) == {"words"}


def test_a_story_mark_spares_wordings_and_a_wording_mark_spares_posts(visit, page):
    tab = visit(page, **TALL)
    tab.page.fill("[name=search]", "witness 39")
    assert "w39" in tab.ids(".sample")
    tab.press(["Enter", *"ooju"])
    tab.page.click(".parts .item button.real")
    tab.page.click("article > .item button.fake")
    decisions = {line["id"]: line for line in tab.save()}
    given = [
        [decisions[name][key] for key in ("label", "marked_apart", "marked_alone")] for name in decisions
    ]
    assert given.count(["fake", False, False]) == 42
    assert [line for line in given if line[0] != "fake"] == [["real", True, False], ["unsure", False, True]]


def test_an_unseen_mark_leaves_a_colleagues_seen_one(visit, page):
    ann = visit(page, **TALL).sign_in("Ann")
    ann.press("o" + "j" * 12 + "of")
    by_ann = seen(ann.save("ann.jsonl"))
    bob = visit(page, **TALL).sign_in("Bob")
    bob.load("ann.jsonl")
    bob.page.click("button.real")
    told = bob.text("#message")
    decisions = bob.save()
    kept = {line["id"] for line in decisions if (line["reviewer"], line["label"]) == ("Ann", "fake")}
    assert kept == by_ann - {"w0", "debunking", "other", "picture"} != set()
    assert f"Left Ann's mark (fake) on {len(kept)} posts. This replaced Ann's mark (fake)" in told


def test_a_page_starts_from_the_work_done(visit, page, scored, tmp_path):
    (tmp_path / "saved").mkdir()
    page_of(scored, "--decisions", tmp_path / "saved", name="first.html")
    ann = visit(page).sign_in("Ann")
    ann.write_note("Seen in 2011")
    ann.press("f")
    before = ann.save("saved/ann.jsonl")
    tab = visit(page_of(scored, "--decisions", tmp_path / "saved", name="second.html"))
    assert (tab.text("#left"), tab.ids()) == ("1 of 2 queued stories left", ["alone", "w0"])
    expect(tab.page.locator(".note").last).to_have_value("Seen in 2011")
    assert sorted(tab.save(), key=str) == sorted(before, key=str)
    options = ("-o", tmp_path / "one.html", "--explain", 0, "--stories", 1, "--decisions")
    printed = saan("report", scored, *options, tmp_path / "saved/ann.jsonl")
    assert "1 of those left to decide" in printed
    assert "leaves out" not in printed
    edited = write(tmp_path / "edited.jsonl", [before[0] | {"label": "satire"}])
    assert "'satire'" in saan("report", scored, *options, edited, code=1)
    assert "holds no decisions" in saan(
        "report", scored, *options, scored.with_name("checks.parquet"), code=1
    )


def test_a_decided_story_stays_so_when_it_gains_a_post_that_is_not_queued(visit, model, tmp_path):
    scored = scan_of(reposts(2), tmp_path / "p.parquet", model, review_reason=["uncertain", None])
    tab = visit(page_of(scored))
    tab.press("of")
    assert (len(tab.save()), tab.text("#left")) == (1, "0 of 1 queued story left")


def test_whatever_two_reviewers_do_the_page_and_the_library_agree(visit, page, tmp_path):
    (tmp_path / "saved").mkdir()
    draw, names = random.Random(0), []
    reviewers = [visit(page).sign_in(name) for name in ("Ann", "Bob")]
    for turn in range(6):
        tab = reviewers[turn % 2]
        if names:
            tab.load(draw.choice(names))
        tab.press([*draw.choices("frduxzjjkkkoo", k=16), *"kkf"])
        names.append(f"saved/{turn}.jsonl")
        tab.save(names[-1])
    fresh = visit(page)
    fresh.load(*draw.sample(names, len(names)))
    meanings = {"fake": "fake", "real": "real", "debunks": "real"}
    counting = (line for line in fresh.save() if line["seen"] and line["label"] in meanings)
    on_page = {line["id"]: meanings[line["label"]] for line in counting}
    posts = read_labelled(tmp_path / "saved", ReadOptions()).posts()
    assert on_page == {post.id: post.label for post in posts if post.label} != {}


def test_a_nights_page_counts_earlier_nights_and_what_the_budget_left_out(visit, model, tmp_path):
    others = ["Bread costs nothing in the north", "Seven whales were elected to the council"]
    for day, texts in (1, RUMOUR[:1] * 2), (2, RUMOUR[:1] * 5 + others):
        write(tmp_path / f"in/{day}.jsonl", [{"text": text, "time": f"2027-01-0{day}"} for text in texts])
        options = ("--model", model, "--threshold", 1e-6, "--review-budget", 1)
        saan("score", tmp_path / "in", "-o", tmp_path / "out", *options)
    moved = (tmp_path / "out").rename(tmp_path / "moved")
    tab = visit(page_of(next(moved.glob("2*.scored.parquet"))))
    assert "left out 2 suspect stories" in tab.text("header")
    tab.choose(scope="")
    tab.page.fill("[name=search]", "shark")
    size = " ".join(tab.text(".size").split())
    assert size.startswith("5 posts · 7 with other nights 5 on 2027-01-02 after 2 the day before")
