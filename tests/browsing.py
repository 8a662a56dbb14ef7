"""Scans with chosen scores, and a reviewer at the page in Chromium."""

import json
import os
import shutil
from contextlib import contextmanager

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from making import png, saan, write


def numbered_posts(count):
    return [{"id": f"p{n}", "text": f"claim number {n}", "image": png(n)} for n in range(count)]


def reposts(count, text="the same claim"):
    return [{"id": 10**18 + n, "text": text, "image": png()} for n in range(count)]


def scan_of(rows, posts, model, **chosen):
    """Scores the rows, and queues each repost group as a story, in order. `chosen` changes columns."""
    saan("score", write(posts, rows), "--model", model, "--max-failed", 1)
    scored = posts.with_suffix(".scored.parquet")
    table = pq.read_table(scored)
    columns = {
        "review_reason": ["uncertain"] * len(rows),
        "review_priority": range(len(rows), 0, -1),
        "story": table["repost_group"].to_pylist(),
    } | chosen
    columns["needs_review"] = [reason is not None for reason in columns["review_reason"]]
    for name, values in columns.items():
        if name not in table.column_names:
            table = table.append_column(name, pa.array(values))
        field = table.field(name)
        table = table.set_column(table.column_names.index(name), field, pa.array(values, field.type))
    pq.write_table(table, scored)
    return scored


def page_of(scored, *options, name="review.html"):
    saan("report", scored, "-o", scored.with_name(name), "--explain", 0, *options)
    return scored.with_name(name)


def lines_of(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def seen(decisions):
    return {decision["id"] for decision in decisions if decision["seen"]}


def labels(decisions):
    return {decision["id"]: decision["label"] for decision in decisions}


class Tab:
    def __init__(self, context, page, folder):
        self.page, self._folder = context.new_page(), folder
        self.page.goto(page.as_uri())

    def press(self, keys):
        for key in keys:
            self.page.keyboard.press(key)

    def text(self, selector):
        return self.page.locator(selector).first.inner_text()

    def ids(self, selector="article > .item"):
        return self.page.locator(f"{selector} > .body > .place bdi").all_inner_texts()

    def choose(self, **filters):
        for name, value in filters.items():
            self.page.select_option(f"[name={name}]", value)

    def save(self, name="decisions.jsonl"):
        with self.page.expect_download() as download:
            self.page.click("#save")
        download.value.save_as(self._folder / name)
        return lines_of(self._folder / name)

    def load(self, *names):
        self.page.evaluate("document.querySelector('#message').click()")
        self.page.set_input_files("#files", [self._folder / name for name in names])
        self.page.wait_for_selector("#message:text('loaded')")
        return self.text("#message")

    def write_note(self, note):
        self.press("n")
        self.page.keyboard.type(note)
        self.press(["Enter"])

    def sign_in(self, name):
        self.page.fill("#reviewer", name)
        self.press(["Enter"])
        return self

    def another(self, page):
        """A second tab of the same browser."""
        return Tab(self.page.context, page, self._folder)


@contextmanager
def chromium():
    if not (program := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, chromium_sandbox=os.geteuid() != 0)


@contextmanager
def visits(browser, folder):
    """Gives a function that opens a page in a fresh profile. No page may fail or ask for the network."""
    problems = []

    def visit(page, before=None, **settings):
        context = browser.new_context(offline=True, **settings)
        context.set_default_timeout(20_000)
        context.on("weberror", lambda error: problems.append(error.error))
        context.on("request", lambda request: request.url.startswith("http") and problems.append(request.url))
        if before:
            context.add_init_script(before)
        return Tab(context, page, folder)

    yield visit
    for context in browser.contexts:
        context.close()
    assert problems == []
