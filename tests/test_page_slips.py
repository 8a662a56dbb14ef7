"""In Chromium: no key, note, file or cancelled save costs a reviewer or a colleague any work."""

import json
import re

import pytest
from playwright.sync_api import expect

from browsing import labels, numbered_posts, page_of, scan_of
from making import png, read, saan, write

pytestmark = pytest.mark.slow

SMALL = {"viewport": {"width": 600, "height": 330}}


def test_keys_in_a_dropdown_or_a_field_are_its_own(visit, long_page):
    tab = visit(long_page)
    for field in tab.page.locator("select, #filters input, #reviewer").all():
        field.focus()
        tab.press("frdunxs")
        assert tab.text("#unsaved") == "No marks yet"
        tab.page.reload()
    tab = visit(long_page)
    tab.page.focus("[name=mark]")
    tab.press([*"not", "Escape", "f"])
    assert (tab.page.input_value("[name=mark]"), labels(tab.save())) == ("open", {"p0": "fake"})


@pytest.mark.parametrize("pages", [0, 1, 3])
def test_why_opens_in_view_and_paging_never_passes_the_key_to_another_card(visit, long_page, pages):
    tab = visit(long_page, **SMALL)
    tab.press("jjw")
    expect(tab.page.locator(".why[open] li").first).to_be_in_viewport(ratio=1)
    for _ in range(pages):
        tab.press(["PageDown"])
        tab.page.wait_for_timeout(300)
    tab.press("f")
    if "out of view" in tab.text("#message"):
        tab.press("f")
    assert labels(tab.save()) == {"p1": "fake"}


def test_the_outline_passes_over_a_colleagues_marks_and_a_replacement_is_told(visit, long_page):
    ann = visit(long_page).sign_in("Ann")
    ann.press("ffjf" + "j" * 6 + "f")
    assert set(labels(ann.save("ann.jsonl"))) == {"p0", "p1", "p3", "p10"}
    bob = visit(long_page).sign_in("Bob")
    bob.load("ann.jsonl")
    bob.press("rr")
    bob.page.fill("[name=search]", "number 1")
    bob.press(["Enter", "r"])
    bob.page.fill("[name=search]", "p10")
    bob.press(["Enter", "u"])
    assert "replaced Ann's mark (fake) on 1 post" in bob.text("#message")
    by_bob = [line for line in bob.save("bob.jsonl") if line["reviewer"] == "Bob"]
    assert labels(by_bob) == {"p2": "real", "p4": "real", "p10": "unsure", "p11": "real"}
    assert "Later decisions replaced Ann's mark (fake) on 1 post" in ann.load("bob.jsonl")
    assert "stand in place of Ann's mark (fake) on 1 post" in bob.load("ann.jsonl")


def test_a_note_needs_no_mark_has_its_own_writer_and_is_undone(visit, long_page):
    def notes(decisions):
        return [(line["label"], line["reviewer"], line["note"], line["note_by"]) for line in decisions]

    ann = visit(long_page).sign_in("Ann")
    ann.press("f")
    ann.write_note("ask the desk")
    assert ann.text("#unsaved") == "Unsaved work on 2 posts"
    before = ann.save("ann.jsonl")
    assert notes(before) == [("fake", "Ann", None, None), (None, None, "ask the desk", "Ann")]
    bob = visit(long_page).sign_in("Bob")
    bob.load("ann.jsonl")
    bob.press("k")
    bob.write_note("I doubt it")
    after = bob.save()
    assert notes(after) == [("fake", "Ann", "I doubt it", "Bob"), notes(before)[1]]
    assert after[0]["decided_at"] == before[0]["decided_at"]
    bob.press("z")
    assert [line["note"] for line in bob.save()] == [None, "ask the desk"]
    bob.page.fill("[name=search]", "desk")
    assert bob.ids() == ["p1"]


def test_a_note_that_an_older_page_kept_in_its_mark_stays(visit, long_page):
    tab = visit(long_page)
    mark = {"label": "real", "note": "old", "reviewer": "Ann", "alone": False, "time": 5, "saved": False}
    stored = json.dumps(mark | {"posts": [tab.page.evaluate("allPosts[0].key")]})
    tab.page.evaluate("stored => localStorage.setItem('saan-mark old', stored)", stored)
    tab.page.reload()
    (line,) = tab.save()
    assert (line["label"], line["seen"], line["note"], line["note_by"]) == ("real", True, "old", "Ann")


def test_a_cancelled_save_is_not_called_saved_and_loses_nothing(visit, long_page):
    tab = visit(long_page)
    tools = tab.page.context.new_cdp_session(tab.page)
    tools.send("Page.setDownloadBehavior", {"behavior": "deny"})
    tab.press("fr")
    with tab.page.expect_download() as download:
        tab.press("s")
    assert download.value.failure() == "canceled"
    assert "saved" not in tab.text("#unsaved").lower()
    assert "If that is cancelled, save again" in tab.text("#message")
    tab.page.reload()
    with tab.page.expect_download():
        tab.press("us")
    assert "Sent 3 decisions" in tab.text("#message")


def test_hits_outside_the_queue_are_told_and_bank_ids_are_found(visit, model, tmp_path):
    chosen = {
        "review_reason": ["bank_match", None, None, None],
        "match_id": ["check-77", "check-77", None, None],
        "match_label": ["fake", "fake", None, None],
    }
    tab = visit(page_of(scan_of(numbered_posts(4), tmp_path / "p.parquet", model, **chosen), "--stories", 3))
    expect(tab.page.locator("#hidden-hits")).to_be_hidden()
    tab.choose(reason="bank_match")
    assert (tab.ids(), tab.text("#hidden-hits span")) == (
        ["p0"],
        "1 story that matches is outside the queue.",
    )
    tab.choose(reason="")
    tab.page.fill("[name=search]", "check-77")
    assert "1 more post, which this page does not hold" in tab.text("#hidden-hits")
    tab.page.click("#widen")
    assert tab.ids() == ["p0", "p1"]


def test_a_score_is_told_with_its_line_at_any_prevalence(visit, model, tmp_path):
    posts = write(tmp_path / "p.parquet", [{"id": "a", "text": "etao hoax", "image": png()}])
    saan("score", posts, "--model", model, "--prevalence", 0.001)
    (row,) = read(tmp_path / "p.scored.parquet")
    guess = visit(page_of(tmp_path / "p.scored.parquet")).text(".guess")
    label, score, line = re.fullmatch(r"Labelled (\w+): (.*)% likely to be fake, .* of (.*)%", guess).groups()
    assert label == row["predicted_label"] == ("fake" if float(score) > float(line) else "real")
    assert 0 < float(line) < 1


@pytest.mark.parametrize("width", [360, 700, 1000])
def test_an_enlarged_picture_is_larger_in_any_window(visit, album, width):
    tab = visit(album, viewport={"width": width, "height": 400})
    on_card = tab.page.locator(".pictures img").first.bounding_box()["width"]
    tab.page.click(".enlarge")
    enlarged = tab.page.locator("#viewer img").first.bounding_box()["width"]
    assert enlarged > max(1.5 * on_card, 330)


@pytest.fixture(scope="module")
def album(model, tmp_path_factory):
    rows = [{"text": "two", "image": [png(n, size=(400, 300)) for n in range(2)]}]
    return page_of(scan_of(rows, tmp_path_factory.mktemp("album") / "p.parquet", model))
