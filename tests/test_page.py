"""The review page in Chromium: decisions are never lost or misplaced, and the work is clear."""

import random
import re
import shlex
import shutil
from datetime import datetime, timedelta
from itertools import pairwise

import pytest
from playwright.sync_api import expect

from browsing import labels, lines_of, numbered_posts, page_of, reposts, scan_of
from making import ROOT, column, labelled_rows, png, read, saan, write
from saan.inference.model import load_model

pytestmark = pytest.mark.slow

MARKUP = "</script><img src=x onerror=\"document.title='run'\"> {{ 7 * 7 }} <!--"
LONG = "a long 😀 text " * 400
SAVED = "Nothing new since the last download or load"
TRIO = [str(10**18 + n) for n in range(3)]
# The worst contrast of any text against the nearest colour behind it, as WCAG 2 defines it.
LEAST_CONTRAST = """() => {
  const channels = (colour) => colour.match(/[\\d.]+/g).map(Number);
  const light = (colour) => channels(colour).slice(0, 3).map((value) => value / 255)
    .map((value) => (value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4))
    .reduce((sum, value, index) => sum + value * [0.2126, 0.7152, 0.0722][index], 0.05);
  const behind = (node) => channels(getComputedStyle(node).backgroundColor).length === 3
    ? getComputedStyle(node).backgroundColor : behind(node.parentElement);
  return Math.min(...[...document.querySelectorAll("body *")].filter((node) => node.checkVisibility())
    .map((node) => light(getComputedStyle(node).color) / light(behind(node)))
    .map((ratio) => Math.max(ratio, 1 / ratio)));
}"""


@pytest.fixture(scope="module")
def trio_page(model, tmp_path_factory):
    """A group of three posts, and a post with a long text."""
    rows = [*reposts(3, MARKUP), {"id": 7, "text": LONG, "image": png(1)}]
    chosen = {"p_fake": [0.4, 0.3, 0.2, 0.1], "predicted_label": ["fake", "real", "real", "real"]}
    return page_of(scan_of(rows, tmp_path_factory.mktemp("trio") / "p.parquet", model, **chosen))


def test_a_key_marks_the_group_in_view_after_a_reload_or_a_scroll(visit, long_page):
    tab = visit(long_page)
    tab.choose(guess="fake")
    tab.press("f" * 12)
    tab.page.reload()
    expect(tab.page.locator(".current")).to_be_in_viewport()
    tab.press("r")
    tab.page.evaluate("document.querySelectorAll('article')[20].scrollIntoView()")
    tab.press("u")
    expected = {f"p{2 * n}": "fake" for n in range(12)} | {"p24": "real", "p40": "unsure"}
    assert labels(tab.save()) == expected
    assert tab.text("#left") == "36 of 50 queued stories left"
    assert tab.another(long_page).ids(".current") == ["p1"]


def test_scrolling_reaches_the_last_group(visit, long_page):
    tab = visit(long_page)
    for count in (40, 50):
        tab.page.evaluate("scrollTo(0, 1e6)")
        expect(tab.page.locator("article")).to_have_count(count)


def test_two_tabs_save_the_latest_mark_of_each_post(visit, long_page):
    first = visit(long_page)
    second = first.another(long_page)
    first.press("ff")
    expect(second.page.locator("#left")).to_contain_text("48 of 50")
    second.press("jru")
    expect(first.page.locator("#unsaved")).to_have_text("Unsaved work on 3 posts")
    assert labels(first.save()) == {"p0": "fake", "p1": "real", "p2": "unsure"}
    expect(second.page.locator("#unsaved")).to_have_text(SAVED)


def test_another_nights_posts_are_undecided(visit, model, tmp_path):
    tab = visit(page_of(scan_of(reposts(2), tmp_path / "night.parquet", model)))
    tab.press("f")
    tab.save("monday.jsonl")
    # The same words and picture, in a file of the same name.
    tuesday = [row | {"id": f"t{n}"} for n, row in enumerate([*reposts(2), *numbered_posts(1)])]
    tab = tab.another(page_of(scan_of(tuesday, tmp_path / "night.parquet", model)))
    assert "Left out 2 decisions" in tab.load("monday.jsonl")
    tab.press("jr")
    assert labels(tab.save()) == {"t2": "real"}


def test_reviewers_files_merge_by_time(visit, long_page, tmp_path):
    ann, bob = (
        visit(long_page),
        visit(long_page, before="{const now = Date.now; Date.now = () => now() + 9e6}"),
    )
    ann.page.fill("#reviewer", "Ann")
    ann.press(["Enter", "n", *"first", "Enter", *"ff"])
    bob.press("jrr")
    bob.page.fill("#reviewer", "Bob")
    ann.save("ann.jsonl"), bob.save("bob.jsonl")

    lead = visit(long_page)
    lead.press("jjfz")  # A slip that was undone hides nobody's decision.
    assert "Loaded 4 decisions, which changed 3 posts" in lead.load("bob.jsonl", "ann.jsonl")
    assert [(d["id"], d["label"], d["reviewer"], d["note"]) for d in lead.save()] == [
        ("p0", "fake", "Ann", "first"),
        ("p1", "real", "Bob", None),
        ("p2", "real", "Bob", None),
    ]
    lead.press("ku")  # It counts, though Bob's clock is ahead.
    assert "changed 0 posts" in lead.load("bob.jsonl")
    assert labels(lead.save())["p2"] == "unsure"
    (tmp_path / "cut.jsonl").write_bytes((tmp_path / "ann.jsonl").read_bytes()[:-20])
    assert "Nothing was loaded. Line 2 of cut.jsonl" in lead.load("cut.jsonl")


def test_stored_decisions_load_and_are_saved_with_their_pictures(visit, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(ROOT / "tests/stored/format-1", tmp_path / "stored"))
    shutil.copytree(ROOT / "examples/pictures", "incoming/pictures")
    tab = visit(page_of(tmp_path / "stored/scored"))
    tab.load("stored/decisions.jsonl")
    before, after = lines_of(tmp_path / "stored/decisions.jsonl"), tab.save()
    assert labels(after) == labels(before)
    copied = {picture["hash"] for line in after for picture in line["pictures"] if "data" in picture}
    assert copied == set(column(before, "picture_hash")) - {None}


def test_a_scan_without_posts_or_scores_makes_a_page(visit, model, tmp_path):
    saan("score", write(tmp_path / "empty.jsonl", []), "--model", model)
    tab = visit(page_of(tmp_path / "empty.scored.parquet"))
    tab.press("fjs")
    assert (tab.text("#left"), tab.ids()) == ("Nothing is queued", [])
    tab = visit(
        page_of(scan_of([{"id": "a", "text": "words", "image": b"junk"}], tmp_path / "p.parquet", model))
    )
    tab.press("pwu")
    assert (tab.text("h2"), labels(tab.save())) == ("The model gave no score", {"a": "unsure"})


def test_a_group_and_its_single_posts_agree_with_the_file(visit, trio_page):
    tab = visit(trio_page)
    tab.press("ojr")
    assert (tab.text(".state"), tab.text("#left")) == ("1 of 3 marked real", "2 of 2 queued stories left")
    tab.press("of")
    assert (tab.text(".state"), tab.text("#left")) == ("Marked fake, 1 differs", "1 of 2 queued stories left")
    tab.press("ukx")
    assert (tab.text(".state"), labels(tab.save())) == ("", {"7": "unsure"})
    tab.press("z")
    assert column(tab.save(), "label") == ["fake", "real", "fake", "unsure"]
    tab.press("x")  # These are in a saved file, and so must be withdrawn.
    assert column(tab.save(), "label") == [None, None, None, "unsure"]


def test_whatever_is_pressed_the_screen_the_file_and_a_fresh_browser_agree(visit, trio_page):
    def on_screen(tab):
        tab.page.evaluate("document.querySelector('.parts').open = true")
        expect(tab.page.locator(".item")).to_have_count(5)
        marks = tab.page.locator(".item").evaluate_all("items => items.map(item => item.dataset.mark)")
        return {name: mark for name, mark in zip([*TRIO, "7"], marks[1:], strict=True) if mark}

    tab, other, draw = visit(trio_page), visit(trio_page), random.Random(0)
    for _ in range(4):
        tab.press([*draw.choices("frduxxzjkkko", k=14), "u"])
        saved = {name: label for name, label in labels(tab.save()).items() if label}
        other.page.reload()
        other.load("decisions.jsonl")
        assert on_screen(tab) == saved == on_screen(other)


def test_a_double_click_or_a_held_key_makes_one_mark_that_can_be_undone(visit, long_page):
    tab = visit(long_page)
    tab.page.locator("button.real").nth(1).dblclick()
    tab.press("j")
    for _ in range(15):
        tab.page.keyboard.down("f")
    tab.page.keyboard.up("f")
    assert labels(tab.save()) == {"p1": "real", "p2": "fake"}
    tab.press("u")
    tab.page.dblclick("#undo")
    assert (tab.text("#unsaved"), tab.ids(".current")) == (SAVED, ["p3"])


def test_text_stays_text_and_a_decision_keeps_all_of_it(visit, trio_page, model):
    tab = visit(trio_page)
    assert (tab.text(".text"), tab.page.title()) == (MARKUP, "Review p.scored.parquet")
    tab.press("fr")
    decisions = tab.save()
    assert [(d["id"], d["source_row"], d["text"]) for d in decisions] == [
        *((name, row, MARKUP) for row, name in enumerate(TRIO)),
        ("7", 3, LONG),
    ]
    scored = read(trio_page.with_name("p.scored.parquet"))
    assert column(decisions, "picture_hash") == column(scored, "picture_hash")
    assert {(d["source_file"], d["model_id"]) for d in decisions} == {
        (str(trio_page.with_name("p.parquet")), load_model(model).id)
    }
    assert ["data" in d["pictures"][0] for d in decisions] == [True, False, False, True]


def test_marks_can_be_saved_where_the_browser_keeps_none(visit, long_page):
    refuse = "Object.defineProperty(window, 'localStorage', {get() { throw new Error('denied') }})"
    tab = visit(long_page, before=refuse)
    tab.press("frkx")
    expect(tab.page.locator("#not-kept")).to_be_visible()
    assert labels(tab.save()) == {"p0": "fake"}


def test_full_storage_gives_up_only_other_pages_saved_marks(visit, long_page, trio_page):
    earlier = visit(long_page)
    earlier.press("ffff")
    earlier.page.clock.set_system_time(datetime.now() + timedelta(days=8))
    earlier.save()
    earlier.press("r")
    earlier.page.evaluate("""() => {
      for (let size = 2 ** 22; size >= 1; size /= 2) {
        try { localStorage.filler = (localStorage.filler ?? "") + "x".repeat(size) } catch {}
      }
    }""")
    earlier.page.reload()
    earlier.page.goto(trio_page.as_uri())
    earlier.press("f")
    earlier.page.reload()
    assert earlier.text(".state") == "Marked fake"
    earlier.page.goto(long_page.as_uri())
    assert labels(earlier.save()) == {"p2": "fake", "p3": "fake", "p4": "real"}


def test_filters_combine_and_search_says_what_it_finds(visit, long_page, trio_page):
    tab = visit(long_page)
    assert tab.text("#matching") == "50 of 60 stories"
    tab.press("f")
    tab.choose(guess="fake", reason="audit", mark="open")
    assert tab.ids() == ["p10", "p20", "p30", "p40"]
    tab.page.fill("[name=search]", "  30   CLAIM ")
    assert tab.ids() == ["p30"]
    tab.page.fill("[name=search]", "p55")
    assert "1 story that matches is hidden by the filters" in tab.text("#hidden-hits")
    tab.page.click("#widen")
    assert tab.ids() == ["p55"]
    tab.page.fill("[name=search]", "zebra")
    assert tab.text("#hidden-hits").strip() == "No story on this page matches."
    tab.press(["Enter", *"fjopwnxz"])

    tab = visit(trio_page)
    tab.choose(guess="fake")
    assert "1 of its posts labelled fake" in tab.text("#stories")


def test_pictures_keep_their_shape_and_open_large_beside_the_known_one(visit, model, tmp_path):
    sizes = [(60, 600), (900, 100), (300, 200)]
    pictures = [png(n, size=size) for n, size in enumerate(sizes)]
    known = write(
        tmp_path / "k.parquet", [{"id": "k", "text": MARKUP, "image": pictures[2], "label": "fake"}]
    )
    saan("bank", "add", tmp_path / "bank", known, "--model", model)
    rows = [{"id": str(n), "text": f"claim {n}", "image": pictures} for n in range(2)]
    chosen = {"match_id": ["k"] * 2, "match_label": ["fake"] * 2, "match_picture": [3, 3]}
    chosen |= {
        "claim_match_id": ["c"] * 2,
        "claim_match_label": ["fake"] * 2,
        "predicted_label": ["real"] * 2,
    }
    chosen["claim_match_url"] = ["https://example.com/check?a=1&b=2", "javascript:alert(1)"]
    scored = scan_of(rows, tmp_path / "p.parquet", model, **chosen)
    tab = visit(page_of(scored, "--bank", tmp_path / "bank", "--explain", 1))

    def boxes(selector):
        return [element.bounding_box() for element in tab.page.locator(selector).all()]

    shapes = [box["width"] / box["height"] for box in boxes(".current .pictures img")]
    assert shapes == pytest.approx([width / height for width, height in sizes], rel=0.02)
    assert tab.text("h2").startswith("Has the picture of a known fake")
    assert tab.text(".known .text") == MARKUP
    assert [link.get_attribute("href") for link in tab.page.locator("a").all()] == chosen["claim_match_url"][
        :1
    ]
    tab.press("wp")
    assert tab.page.locator(".cells span").count() == 9
    posted, theirs, *others = boxes("#viewer img")
    assert (posted["y"], len(others), tab.page.locator("#viewer .cells").count()) == (theirs["y"], 2, 0)
    assert min(posted["width"], theirs["width"]) > 500
    assert "Picture 3 of 3" in tab.text("figcaption")
    tab.press("f")
    assert [(d["id"], len(d["pictures"])) for d in tab.save()] == [("0", 3)]

    saan("explain", scored, 0, "-o", tmp_path / "why.html", "--bank", tmp_path / "bank")
    tab = tab.another(tmp_path / "why.html")
    assert (tab.page.locator("img").count(), tab.text(".known .text")) == (5, MARKUP)
    assert "The model labelled it real" in tab.text("main")


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_it_is_readable_at_twice_the_size(visit, long_page, scheme):
    tab = visit(long_page, viewport={"width": 640, "height": 360}, color_scheme=scheme)
    tab.press("f")  # No group is in view yet, so this only brings one.
    assert tab.text("#unsaved") == "No marks yet"
    tab.press("frdu")
    bar, card = (tab.page.locator(name).bounding_box() for name in ("#bar", ".current"))
    assert all(a < b for a, b in pairwise([bar["height"], card["y"], 90]))
    tab.press("w")
    assert tab.page.evaluate(LEAST_CONTRAST) >= 4.5
    assert tab.page.evaluate("document.documentElement.scrollWidth") <= 640


def test_the_walk_through_runs_as_written(visit, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "examples", "examples")
    names = ("giant-cat", "rocket", "space-cup", "coffee")
    pictures = [(ROOT / f"examples/pictures/{name}.jpg").read_bytes() for name in names]
    posts = [row | {"id": str(1030 + n), "image": pictures[n % 4]} for n, row in enumerate(labelled_rows(32))]
    for name, rows in {"monday": posts[:24], "tuesday": posts[24:28], "held-out": posts[24:]}.items():
        write(tmp_path / f"{name}.parquet", rows)
    write(tmp_path / "feed.parquet", [{"text": f"My lunch on day {n}", "image": None} for n in range(60)])
    loop = (ROOT / "docs/review.md").read_text().split("\n## ")[1]
    printed = ""
    for command in re.findall(r"^saan (.*)$", loop, re.MULTILINE):
        printed += saan(*shlex.split(command), *["--explain", 1] * command.startswith("report"))
        if command.startswith("report"):
            tab = visit(tmp_path / "review.html")
            tab.choose(scope="")
            for _ in range(24):
                tab.press("f" if "hoax" in tab.text(".current .text") else "r")
            assert len(tab.save()) == 24
            (tmp_path / "monday.parquet").unlink()
    assert "Two models" in printed
    rows = read(tmp_path / "tuesday.scored.parquet")
    assert column(rows, "match_label") == ["fake", "real", "fake", "real"]
    assert rows[0]["model_id"] == load_model(tmp_path / "retrained").id
