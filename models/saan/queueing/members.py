"""The table `members`: each result's repost group and story, and what the history says of them."""

import json
import sqlite3
from pathlib import Path

import numpy as np

from saan.queueing.cut_texts import join_cut_texts
from saan.queueing.groups import find_groups, read_contents
from saan.stories.night import TONIGHT, Night, Past


def find_members(database: sqlite3.Connection, past: Past | None, scratch: Path | None) -> Night | None:
    """Without a `past`, not even an empty one, no stories are made, and each group stands for one."""
    join_cut_texts(database)
    contents = read_contents(database, scratch)
    groups, night = find_groups(database, contents), None
    if past:
        times = database.execute("SELECT ifnull(time, ?) FROM results ORDER BY file, row", (past.now,))
        night = Night(contents, groups, np.fromiter((time for (time,) in times), float), past)
    database.execute("DROP TABLE IF EXISTS members")
    # `covered_as` is the label of a decision that covers it. `inherited` is its match with that decision.
    database.execute("""CREATE TABLE members (
        post INTEGER PRIMARY KEY, file, row, repost_group, story, earlier_use, covered_as,
        inherited, UNIQUE (file, row)
    )""")
    places = database.execute("SELECT file, row FROM results ORDER BY file, row")
    named = zip(places, groups, night.ids if night else groups, strict=True)
    database.executemany(
        "INSERT INTO members (post, file, row, repost_group, story) VALUES (?, ?, ?, ?, ?)",
        (
            (post, *place, f"{group:016x}", f"{story:016x}")
            for post, (place, group, story) in enumerate(named)
        ),
    )
    database.execute("CREATE INDEX members_of_story ON members (story)")
    database.execute("DROP TABLE IF EXISTS story_wordings")
    database.execute(
        "CREATE TABLE story_wordings (story, wording, is_past, PRIMARY KEY (story, wording)) WITHOUT ROWID"
    )
    if night:
        database.executemany("INSERT OR IGNORE INTO story_wordings VALUES (?, ?, 1)", night.past_wordings())
        database.execute("""INSERT OR IGNORE INTO story_wordings
            SELECT story, lower(hex(substr(wording_key, 1, 8))), 0 FROM members JOIN results USING (file, row)
            WHERE wording_key IS NOT NULL ORDER BY story""")
        _note_earlier_uses(database, night)
    return night


def _note_earlier_uses(database: sqlite3.Connection, night: Night) -> None:
    for post, use in night.earlier_uses():
        record = {"id": use.id, "time": use.first, "story": use.story, "part": use.part, "row": use.row}
        if use.part == TONIGHT:
            query = "SELECT post_id, file, row FROM members JOIN results USING (file, row) WHERE post = ?"
            post_id, file, row = database.execute(query, (use.row,)).fetchone()
            record |= {"id": post_id, "file": file, "part": None, "row": row}
        database.execute("UPDATE members SET earlier_use = ? WHERE post = ?", (json.dumps(record), post))
