"""How long `report` and `explain` take, and the page to open and to take a mark, for two sizes of scan.

    python benchmarks/page.py DATA

The scans have real texts and pictures and made-up scores, since scoring them would take hours.
"""

import os
import resource
import shutil
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from playwright.sync_api import sync_playwright

from commands import SAAN, print_row, run, score
from saan.content.keys import picture_key
from saan.scanning.output.destination import METADATA_KEY, read_provenance
from workloads import distinct_posts, write

DISTINCT = 1200
WORDINGS = 5


def made_up_scan(posts: list[dict], count: int, folder: Path) -> Path:
    """Groups follow Zipf's law, five to a story. The largest are queued, so the page holds most posts."""
    source = write(posts[:1], folder / "posts.parquet")
    score(source)
    scored = source.with_name("scored.parquet")
    (template,), provenance = pq.read_table(scored).to_pylist(), read_provenance(scored)
    hashes = [picture_key(Path(post["image"]).read_bytes()).hex() for post in posts]
    weights = 1 / np.arange(1, count // 5 + 1)
    rows, results = [], []
    for row, group in enumerate(
        np.random.default_rng(0).choice(len(weights), count, p=weights / weights.sum())
    ):
        post, picture = posts[group % len(posts)], hashes[group % len(posts)]
        rows.append(post | {"id": str(row), "text": f"RT @user{row}: {post['text']}"})
        queue = {"needs_review": group < 2000, "review_reason": "uncertain" if group < 2000 else None}
        story = group // WORDINGS
        place = {"repost_group": f"{group:016x}", "story": f"{story:016x}", "review_priority": weights[story]}
        results.append(
            template | rows[-1] | queue | place | {"picture_hash": picture, "picture_hashes": [picture]}
        )
    write(rows, source)
    provenance.sources[0].rows = count
    schema = pq.read_schema(scored).with_metadata({METADATA_KEY: provenance.model_dump_json()})
    pq.write_table(pa.Table.from_pylist(results, schema), scored)
    return scored


def processor_seconds(*arguments: object) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    run(SAAN, *arguments)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def browser_seconds(page: Path) -> tuple[float, float, float]:
    """To open by the clock, to open by the processor time of the tab, and to take a mark."""
    with sync_playwright() as playwright:
        program = shutil.which("chromium")
        tab = playwright.chromium.launch(
            executable_path=program, chromium_sandbox=os.geteuid() != 0
        ).new_page()
        tools = tab.context.new_cdp_session(tab)
        tools.send("Performance.enable")

        def worked() -> float:
            metrics = tools.send("Performance.getMetrics")["metrics"]
            return next(metric["value"] for metric in metrics if metric["name"] == "ProcessTime")

        start = time.perf_counter()
        tab.goto(page.as_uri())
        tab.wait_for_selector(".current img[src]")
        opened, working = time.perf_counter() - start, worked()
        for _ in range(20):
            tab.keyboard.press("f")
        return opened, working, (worked() - working) / 20


def main(data: Path) -> None:
    print_row(
        "Posts", "report", "with --explain 0", "explain", "MB", "Opens", "Tab's processor time", "A mark"
    )
    with tempfile.TemporaryDirectory() as scratch:
        posts, page = distinct_posts(data, DISTINCT), Path(scratch, "page.html")
        for number, post in enumerate(posts):
            (path := Path(scratch, f"{number}.jpg")).write_bytes(post["image"])
            post["image"] = str(path)
        for count in (1000, 100_000):
            scored = made_up_scan(posts, count, Path(scratch))
            print_row(
                count,
                processor_seconds("report", scored, "-o", page, "--no-cache"),
                processor_seconds("report", scored, "-o", page, "--explain", 0),
                processor_seconds("explain", scored, count - 1, "--no-cache"),
                page.stat().st_size / 1e6,
                *browser_seconds(page),
            )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
