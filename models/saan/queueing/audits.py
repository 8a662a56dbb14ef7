"""Audits: a random sample of the stories that the queue passed over, each with a known chance.

The chance is in proportion to a story's posts. Every audit then stands for as many posts as any other,
so that one large fake story cannot hide from an estimate of the fakes missed.
"""

import hashlib
import sqlite3

_PASSED_OVER = "is_open AND reasons IS NULL"


def draw_of(story: str, first_post: object) -> float:
    """From 0 to 1. A story that returns with other posts draws again, and a rerun draws the same."""
    digest = hashlib.sha256(repr((story, first_post)).encode()).digest()
    return (int.from_bytes(digest[:6]) + 0.5) / 2**48


def wanted(database: sqlite3.Connection, share: float) -> int:
    query = "SELECT total(min(1, ? * open_posts)) FROM ranked WHERE NOT (has_place OR is_suspect)"
    return round(database.execute(query, (share,)).fetchone()[0])


def draw_share(database: sqlite3.Connection, share: float) -> None:
    """Poisson sampling: no story's draw depends on another's."""
    _set_chances(database, share)
    database.execute("UPDATE ranked SET reasons = 'audit' WHERE draw < audit_chance")


def draw_exactly(database: sqlite3.Connection, count: int) -> None:
    """Systematic sampling: the chances lie end to end in a random order, and whole numbers pick stories."""
    _set_chances(database, _rate_for(database, count))
    (seed,) = database.execute("SELECT min(draw) FROM ranked").fetchone()
    position = draw_of("start", seed)
    drawn: list[tuple[str]] = []
    query = "SELECT story, audit_chance FROM ranked WHERE audit_chance > 0 ORDER BY draw, story"
    for story, chance in database.execute(query):
        position += chance
        if position >= len(drawn) + 1:
            drawn.append((story,))
    database.executemany("UPDATE ranked SET reasons = 'audit' WHERE story = ?", drawn)


def _set_chances(database: sqlite3.Connection, rate: float) -> None:
    query = f"UPDATE ranked SET audit_chance = min(1.0, ? * open_posts) WHERE {_PASSED_OVER}"
    database.execute(query, (rate,))


def _rate_for(database: sqlite3.Connection, count: int) -> float:
    """The chance for each post at which the stories' chances add up to `count`."""
    sizes = database.execute(
        f"SELECT open_posts, count(*) FROM ranked WHERE {_PASSED_OVER} GROUP BY 1 ORDER BY 1 DESC"
    ).fetchall()
    posts = sum(size * stories for size, stories in sizes)
    for size, stories in sizes:
        if size * count < posts:
            return count / posts
        # These are certain, and the others share the places that are left.
        count -= stories
        posts -= size * stories
    return 1
