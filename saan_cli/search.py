"""`saan search`"""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from saan.excerpts import shortened
from saan_cli.display import say, show_table
from saan_cli.options import basics
from saan_cli.options.listing import json_lines, write_json_lines
from saan_cli.options.reviewing import scored
from saan_cli.options.running import running

if TYPE_CHECKING:
    from saan.config import RunOptions

_POSTS_SHOWN = 30


@click.command()
@scored
@click.argument("text", required=False)
@click.option("--picture", type=basics.FILE, help="In place of TEXT: a picture or a video.")
@click.option("--bank", type=basics.FOLDER, help="In place of TEXT: this bank's fake and misleading entries.")
@click.option("--top", type=click.IntRange(1), default=1000, help="Find at most this many posts.")
@json_lines
@running
def search(
    scored: Path,
    text: str | None,
    picture: Path | None,
    bank: Path | None,
    top: int,
    json_file: Path | None,
    running: "RunOptions",
) -> None:
    """Find past posts in a history, without scoring them again.

    \b
    Examples:
      saan search scored/ "The tap water has been poisoned"
      saan search scored/ --bank known --json found.jsonl
    """
    if sum(wanted is not None for wanted in (text, picture, bank)) != 1:
        raise click.UsageError("Give one of TEXT, --picture and --bank.")
    basics.refuse_overwriting(json_file, picture)
    from saan.content.pictures.access import PictureAccess
    from saan.encoders.runtime import make_runtime
    from saan.review import found_posts
    from saan.review.past_posts import required_history

    segments, runtime = required_history(scored).segments(), make_runtime(running, PictureAccess())
    if bank:
        found = found_posts.find_entries(segments, bank, top, runtime)
    elif picture:
        found = found_posts.find_picture(segments, str(picture), top, runtime)
    else:
        found = found_posts.find_text(segments, text or "", top, runtime)
    if len(found) == top:
        say(f"These are the best {top:,} posts. Raise --top for more.", error=True)
    if json_file:
        write_json_lines(json_file, found)
        return
    rows = [
        (
            post["id"],
            post["score"],
            post["time"][:10],
            post["story"],
            *([post["entry"]] if bank else []),
            shortened(post["text"] or post["picture_text"] or ""),
        )
        for post in found[:_POSTS_SHOWN]
    ]
    title = f"Posts found: {len(found):,}" + (
        f". The best {_POSTS_SHOWN}; --json writes all" if len(found) > _POSTS_SHOWN else ""
    )
    show_table(title, ("Id", "Score", "Day", "Story", *(["Entry"] if bank else []), "Words"), rows, texts=1)
