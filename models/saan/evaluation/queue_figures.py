"""What the review queue holds of some labelled posts: as `score` builds it, and from each source alone."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from math import ceil
from typing import Any

from saan.inference.model import Model
from saan.inference.options import ScoreOptions
from saan.metrics import DEFAULT_BUDGET
from saan.progress import progress_bar
from saan.queueing.journal import Journal
from saan.queueing.queue import ReviewQueue
from saan.reading.labelled import LabelledPosts
from saan.reading.posts import Post
from saan.reasons import SIDE_REASONS
from saan.scanning.jobs import for_scoring
from saan.scanning.row_scorer import RowScorer
from saan.scanning.story_fields import picture_tower
from saan.stories.night import Past

_WITHOUT_MATCHES = "picture_strength = 0, claim_strength = 0, cleared = 0, reuses_picture = 0"
_WITHOUT_THE_MODEL = "p_fake = NULL, similarity = NULL, unfit = 0"


def queue_figures(
    model: Model, posts: LabelledPosts, options: ScoreOptions, *, show_progress: bool
) -> dict[str, Any]:
    """Posts without a label take places as the others do, and count as neither fake nor real."""
    scorer, labels = RowScorer(model, options), list[str | None]()

    def numbered(file: int) -> Iterator[tuple[int, int, Post]]:
        for row, post in enumerate(posts.posts()):
            labels.append(post.label)
            yield file, row, for_scoring(post)

    with closing(sqlite3.connect("")) as database:
        journal = Journal(database)
        [file] = journal.begin([posts.name])
        with progress_bar("Matching", posts.count, "posts", show=show_progress) as bar:
            for results in scorer.results(numbered(file)):
                journal.add(results)
                bar.update(len(results))
        budget = (
            ceil(DEFAULT_BUDGET * len(labels)) if options.review_budget is None else options.review_budget
        )
        scanning = replace(scorer.options, review_budget=budget)

        def figures(options: ScoreOptions, change: str = "status = status") -> dict[str, Any]:
            with closing(sqlite3.connect("")) as changed:
                database.backup(changed)
                changed.execute(f"UPDATE results SET {change}")
                queue = ReviewQueue(Journal(changed), model, options, Past(time.time(), picture_tower(model)))
                return _figures(queue.rows(file), labels)

        return {
            "budget": budget,
            "both": figures(scanning),
            "matches_alone": figures(
                replace(scanning, audit_share=0, skip_reasons=SIDE_REASONS), _WITHOUT_THE_MODEL
            ),
            "model_alone": figures(replace(scanning, bank=None), _WITHOUT_MATCHES),
        }


def _figures(rows: Iterator[dict[str, Any]], labels: list[str | None]) -> dict[str, Any]:
    queued = [(row["story"], label) for row, label in zip(rows, labels, strict=True) if row["needs_review"]]
    stories, fake_stories = (
        {story for story, _ in queued},
        {story for story, label in queued if label == "fake"},
    )

    def share(wanted: str) -> float | None:
        return (
            sum(label == wanted for _, label in queued) / labels.count(wanted) if wanted in labels else None
        )

    return {
        "stories": len(stories),
        "fakes_queued": share("fake"),
        "real_queued": share("real"),
        "precision": len(fake_stories) / len(stories) if stories else None,
    }
