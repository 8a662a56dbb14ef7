"""The review page in a real browser, and the walk-through that uses it."""

import json
import os
import re
import shlex
import shutil

import pytest
from playwright.sync_api import sync_playwright

from making import ROOT, column, labelled_rows, png, read, saan, write
from saan.model import load_model

MARKUP = "</script><img src=x onerror=\"document.title='run'\"> {{ 7 * 7 }} <!--"


@pytest.fixture
def page():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, chromium_sandbox=os.geteuid() != 0)
        tab, problems = browser.new_context(offline=True).new_page(), []
        tab.on("pageerror", lambda error: problems.append(error))
        tab.on("request", lambda request: request.url.startswith("http") and problems.append(request.url))
        yield tab
        browser.close()
    assert problems == []


def press(page, keys):
    for key in keys:
        page.keyboard.press(key)


def save(page, path):
    with page.expect_download() as download:
        press(page, "s")
    download.value.save_as(path)
    return [json.loads(line) for line in path.read_text().splitlines()]


def test_marks_survive_a_reload_and_lead_back_to_their_posts(page, score, model, tmp_path):
    rows = [{"id": 10**18 + n, "text": MARKUP, "image": png()} for n in range(3)]
    scored = score([*rows, {"id": 7, "text": "other", "image": png(1)}])
    saan("report", tmp_path / "out.parquet", "-o", tmp_path / "page.html")
    page.goto((tmp_path / "page.html").as_uri())
    assert page.locator("article").count() == page.locator("img").count() == 2
    assert page.locator(".cells span").count() == 18

    page.fill("#search", "onerror")
    assert page.locator("article p.text").first.inner_text() == MARKUP
    press(page, ["Enter", "f", "o", "j", "r", "u"])
    page.reload()
    assert page.title() == "Review out.parquet"
    page.select_option("#filter", "unmarked")
    assert page.locator("article p.text").first.inner_text() == "other"

    decisions = save(page, saved := tmp_path / "elsewhere/decisions.jsonl")
    assert [(d["id"], d["source_row"], d["label"]) for d in decisions] == [
        (str(10**18 + row), row, label) for row, label in enumerate(["fake", "real", "unsure"])
    ]
    assert {(d["source_file"], d["picture_hash"], d["model_id"]) for d in decisions} == {
        (str(tmp_path / "posts.parquet"), scored[0]["picture_hash"], load_model(model).id)
    }
    assert "posts 2, new pictures 1" in saan("bank", "add", tmp_path / "bank", saved, "--model", model)
    write(tmp_path / "posts.parquet", labelled_rows(4, 1))
    assert "no longer at its row" in saan("bank", "add", tmp_path / "bank", saved, "--model", model, code=1)


def test_the_walk_through_runs_as_written(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pictures = [
        ROOT / f"examples/pictures/{name}.jpg" for name in ("giant-cat", "rocket", "space-cup", "coffee")
    ]
    posts = [row | {"image": pictures[n % 4].read_bytes()} for n, row in enumerate(labelled_rows(32))]
    for name, rows in {"monday": posts[:24], "tuesday": posts[24:28], "held-out": posts[24:]}.items():
        write(tmp_path / f"{name}.parquet", rows)
    commands = re.findall(
        r"^saan (.*)$", (ROOT / "docs/review.md").read_text().split("\n## ")[1], re.MULTILINE
    )
    printed = ""
    for command in commands:
        printed += saan(*shlex.split(command))
        if command.startswith("report"):
            page.goto((tmp_path / "review.html").as_uri())
            for text in page.locator("article .body > p.text:not(.muted)").all_inner_texts():
                press(page, "f" if "hoax" in text else "r")
            assert len(save(page, tmp_path / "decisions.jsonl")) == 24
    assert "Two models" in printed
    rows = read(tmp_path / "tuesday.scored.parquet")
    assert column(rows, "match_label") == ["fake", "real", "fake", "real"]
    assert rows[0]["model_id"] == load_model(tmp_path / "retrained").id
