"""`saan stories`"""

from pathlib import Path

import click

from saan.excerpts import shortened
from saan_cli.display import show_table
from saan_cli.options import basics
from saan_cli.options.listing import json_lines, write_json_lines
from saan_cli.options.reviewing import scored

_DAYS_SHOWN = 7


@click.command()
@scored
@click.option(
    "--days",
    type=basics.Number(0, 36_500, min_open=True),
    help="Count only this many days, back from the latest post.",
)
@click.option(
    "--growing", is_flag=True, help="Rank by the last day's posts, less the daily mean of the week before."
)
@click.option("--top", type=click.IntRange(1), default=20, help="List this many stories.")
@click.option("--bank", type=basics.FOLDER, help="The bank that holds the decisions.  [default: the scan's]")
@json_lines
def stories(
    scored: Path, days: float | None, growing: bool, top: int, bank: Path | None, json_file: Path | None
) -> None:
    """List the largest stories of an output folder, a scored file or a history.

    \b
    Example:
      saan stories scored/ --days 7 --growing
    """
    from saan.review.past_posts import PastPosts
    from saan.review.story_list import list_stories

    found = list_stories(PastPosts(scored), top, days=days, growing=growing, bank=bank)
    if json_file:
        write_json_lines(json_file, found)
        return
    rows = [
        (
            story["story"],
            story["posts"],
            story["reach"] and round(story["reach"]),
            " ".join(f"{day['day'][5:]}: {day['posts']:,}" for day in story["by_day"][-_DAYS_SHOWN:]),
            story["first_seen"][:10],
            " ".join([story["verdict"], *(match["entry"] for match in story["matches"][:1])]),
            " | ".join(map(shortened, story["wordings"][:2])),
        )
        for story in found
    ]
    header = ("Story", "Posts", "Reach", "Posts by day", "First seen", "Verdict", "Wordings")
    show_table("The fastest-growing stories" if growing else "The largest stories", header, rows, texts=4)
