"""Giving the places of a review budget to the stories in the table `ranked`."""

import sqlite3
from math import ceil

from saan.queueing import audits

# Shares of a budget that are kept, where there is a story to use them: for unchecked claims that spread; for
# old pictures under new claims; for those two and other suspects that the bank does not know; and for audits,
# unless suspects need the place.
_SPREADING_SHARE = 0.15
_OLD_PICTURE_SHARE = 0.1
_NEW_SHARE = 0.25
_AUDIT_SHARE = 0.05
# Without a budget, so many stories are queued for spreading: a share of all, or at least a few.
_SPREADING_WITHOUT_BUDGET = 0.005, 3
_LEAST_WORDINGS = 4


def mark_spreading(database: sqlite3.Connection, budget: int | None) -> None:
    """Those with the most new wordings. Only a few, since most trends are harmless."""
    share, least = _SPREADING_WITHOUT_BUDGET
    places = (
        max(ceil(share * _count(database, "1")), least) if budget is None else _kept(_SPREADING_SHARE, budget)
    )
    database.execute(
        """
        UPDATE ranked SET is_spreading = 1, reasons = ifnull(reasons || ',', '') || 'spreading'
        WHERE story IN (
            SELECT story FROM story_wordings JOIN ranked USING (story) WHERE NOT is_checked AND is_open
            GROUP BY story HAVING count(*) >= ? AND NOT min(is_past)
            ORDER BY total(NOT is_past) DESC, priority DESC, story LIMIT ?
        )
        """,
        (_LEAST_WORDINGS, places),
    )


def fit_to(database: sqlite3.Connection, budget: int, audit_share: float) -> int:
    """Takes the reasons from the stories that get no place, and returns how many of those are suspect."""

    def give(places: int, condition: str) -> None:
        database.execute(
            f"""UPDATE ranked SET has_place = 1 WHERE story IN (
                SELECT story FROM ranked WHERE NOT has_place AND {condition}
                ORDER BY priority DESC, story LIMIT ?
            )""",
            (max(places, 0),),
        )

    give(budget, "is_spreading")
    new_places = _kept(_NEW_SHARE, budget)
    give(
        min(_kept(_OLD_PICTURE_SHARE, budget), new_places - _count(database, "has_place")),
        "reasons LIKE '%old_picture%' AND NOT is_known",
    )
    give(new_places - _count(database, "has_place"), "is_suspect AND NOT is_known")
    spare = budget - _count(database, "has_place OR is_suspect")
    audits_wanted = audits.wanted(database, audit_share)
    for_audits = max(min(int(budget * _AUDIT_SHARE), spare, audits_wanted), 0)
    give(budget - for_audits - _count(database, "has_place"), "reasons IS NOT NULL")
    database.execute("UPDATE ranked SET reasons = NULL WHERE NOT has_place")
    audits.draw_exactly(database, min(budget - _count(database, "has_place"), audits_wanted))
    return _count(database, "is_suspect AND reasons IS NULL")


def _kept(share: float, budget: int) -> int:
    """A single place goes to the highest priority."""
    return ceil(share * budget) if budget > 1 else 0


def _count(database: sqlite3.Connection, condition: str) -> int:
    return database.execute(f"SELECT count(*) FROM ranked WHERE {condition}").fetchone()[0]
