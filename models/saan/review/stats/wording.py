"""The figures as sentences and tables, which the terminal and the page share."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from saan.content.legible import as_displayed
from saan.excerpts import shortened
from saan.review.wording import reason_in_words

Figures = Mapping[str, Any]

_CHECKS_SHOWN = 10
_NIGHT_COLUMNS = {
    "posts": "Posts",
    "matched_posts": "Matching known fakes",
    "stories": "Stories",
    "queued": "Queued",
    "waiting": "Waiting",
    "reviews": "Reviews",
    "fake_stories": "Fake stories found",
    "fake_posts": "Fake posts",
    "fake_reach": "Their reach",
}
_CHECK_COLUMNS = {
    "posts": "Posts matched",
    "fake_posts": "Decided fake",
    "sound_posts": "Decided sound",
    "fake_reach": "Fake reach",
}
_OUTCOME_COLUMNS = {name: name.capitalize() for name in ("reviews", "fake", "real", "debunks", "unsure")}
_MATCHES = {
    "picture": "A known fake's picture",
    "claim": "A known fake's words or link",
    "misleading": "A misleading entry",
    "none": "No match",
}


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    # So many columns at the end hold words.
    texts: int = 0


def summary(figures: Figures) -> list[str]:
    totals, reviews = figures["totals"], figures["reviews"]
    is_repeated = sum(night["queued"] for night in figures["nights"]) > totals["queued"]
    again = ", some on several nights" if is_repeated else ""
    sentences = [
        f"{_count(len(figures['nights']), 'night')} held {_count(totals['posts'], 'post')} in "
        f"{_count(totals['stories'], 'story')}, of which {totals['queued']:,} went to the queue{again}."
    ]
    if reviews["reviews"]:
        sentences.append(
            f"{reviews['fake']:,} of {_count(reviews['reviews'], 'review')} found a fake: "
            f"{percent(reviews['share_fake'])} ({_between(reviews['interval'])})."
        )
    else:
        sentences.append("None of these stories has been reviewed yet.")
    if totals["fake_posts"]:
        reach = f", with a reach of {number(totals['fake_reach'])}" if totals["fake_reach"] else ""
        sentences.append(
            f"The decisions cover {_count(totals['fake_posts'], 'fake post')} in "
            f"{_count(totals['fake_stories'], 'story')}{reach}."
        )
    if unmatched := figures["decisions"]["unmatched"]:
        sentences.append(
            f"Decisions on {_count(unmatched, 'post')} match no scored post, and count as no review."
        )
    return sentences


def missed_sentences(figures: Figures) -> Iterator[str]:
    missed = figures["missed"]
    audits = _count(missed["audits"], "random audit")
    if not missed["posts_covered"] + missed["posts_not_covered"]:
        yield "The queue passed over no post."
    elif not missed["audits"]:
        yield "No audit (random spot check) has been decided, so the fakes missed cannot be estimated."
    else:
        low, high = missed["interval"]
        where = " on nights with audits" if missed["posts_not_covered"] else ""
        yield (
            f"About {_count(missed['estimate'], 'fake post')} went unfound (95% interval {low:,} to {high:,})"
            if missed["enough_audits"] and missed["estimate"]
            else f"Between {low:,} and {high:,} fake posts went unfound (95% interval)"
        ) + f", of the {missed['posts_covered']:,} posts that the queue passed over{where}."
        yield f"{missed['audits_fake']:,} of {audits} found a fake."
    if not missed["enough_audits"]:
        opening = "Those are too few to tell: about" if missed["audits"] else "About"
        yield f"{opening} {_count(missed['audits_needed'], 'audit')} in all would be needed."
        yield "Raise --review-budget or --audit-share to draw more."
    elif missed["share_found"] is not None:
        interval = _between(missed["share_found_interval"])
        yield f"So the team found {percent(missed['share_found'])} of the fake posts ({interval})."
    if missed["audits_undecided"]:
        yield f"Undecided or unsure, and so left out: {_count(missed['audits_undecided'], 'audit')}."
    if missed["audits"] and missed["posts_not_covered"]:
        posts = _count(missed["posts_not_covered"], "further post")
        yield f"Not in the estimate, since no audit of their run was decided: {posts}."
    if waiting := figures["totals"]["waiting"]:
        yield f"Still in the queue, and so neither found nor missed: {_count(waiting, 'story')}."
    if missed["audits"] and missed["chances_assumed"]:
        yield "Files from an older saan record no chances of an audit, so those are taken to be equal."


def tables(figures: Figures) -> dict[str, Table]:
    """Each under the key of its figures. One without rows is left out."""
    has_reach = figures["totals"]["fake_reach"] is not None
    of_nights, of_checks = (
        {key: name for key, name in columns.items() if has_reach or key != "fake_reach"}
        for columns in (_NIGHT_COLUMNS, _CHECK_COLUMNS)
    )
    nights = [*figures["nights"], {"night": "All"} | figures["totals"]]
    checks = figures["fact_checks"]
    paid_off = sum(bool(check["fake_posts"]) for check in checks)
    every = {
        "nights": Table(
            "By night",
            ["Night", *of_nights.values()],
            [[night["night"], *(number(night[key]) for key in of_nights)] for night in nights],
        ),
        "by_reason": _outcomes(
            "Reviews that found a fake, by reason",
            "Reason",
            {reason_in_words(row["reason"]).capitalize(): row for row in figures["by_reason"]},
        ),
        "by_match": _outcomes(
            "Reviews that found a fake, by the strongest match",
            "Match and score",
            {
                ", ".join(filter(None, (_MATCHES[row["match"]], row["score"]))): row
                for row in figures["by_match"]
            },
        ),
        "fact_checks": Table(
            f"Fact checks: {paid_off:,} of the {len(checks):,} that matched led to a fake",
            ["Entry", *of_checks.values(), "Claim"],
            [
                [check["entry"], *(number(check[key]) for key in of_checks), _words(check["claim"])]
                for check in checks[:_CHECKS_SHOWN]
            ],
            texts=1,
        ),
        "largest_stories": _stories("The week's largest stories", figures["largest_stories"]),
        "growing_stories": _stories("The fastest-growing stories", figures["growing_stories"]),
    }
    return {key: table for key, table in every.items() if table.rows}


def number(value: float | None) -> str:
    return "-" if value is None else f"{value:,.0f}"


def percent(share: float) -> str:
    """Only all is 100%, and only none is 0%."""
    return f"{share:.1%}" if 0 < share < 0.01 or 0.99 < share < 1 else f"{share:.0%}"


def _outcomes(title: str, name: str, rows: Mapping[str, Figures]) -> Table:
    cells = [
        [
            label,
            *(number(row[key]) for key in _OUTCOME_COLUMNS),
            percent(row["share_fake"]),
            _between(row["interval"]),
        ]
        for label, row in rows.items()
    ]
    return Table(title, [name, *_OUTCOME_COLUMNS.values(), "Share fake", "95% interval"], cells)


def _stories(title: str, stories: Sequence[Figures]) -> Table:
    rows = [
        [
            story["story"],
            number(story["posts"]),
            number(story["reach"]),
            f"{round(story['growth']):+,}",
            story["verdict"],
            _words(next(iter(story["wordings"]), None)),
        ]
        for story in stories
    ]
    return Table(title, ["Story", "Posts", "Reach", "Growth a day", "Verdict", "Words"], rows, texts=2)


def _words(text: str | None) -> str:
    return shortened(as_displayed(text or ""))


def _between(interval: Sequence[float]) -> str:
    return " to ".join(map(percent, interval))


def _count(count: int, noun: str) -> str:
    plural = "stories" if noun == "story" else f"{noun}s"
    return f"{count:,} {noun if count == 1 else plural}"
