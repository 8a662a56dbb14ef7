"""What `saan bank add` says of published fact checks."""

from collections import Counter
from typing import TYPE_CHECKING

from saan_cli.display import say, show_table

if TYPE_CHECKING:
    from saan.reading.publishers import PublisherChoice

_ROWS_SHOWN = 15
_LONGEST_NAME = 70


def show_choice(choice: "PublisherChoice") -> None:
    if choice.publishers:
        _show_commonest("Publishers (choose with --publisher)", "Site", choice.publishers)
    if choice.passed_over:
        say(f"Passed over, from other publishers: {choice.passed_over:,}.")
    if choice.ratings_left_out:
        title = "Ratings left out (take one with --fake-value or --real-value)"
        _show_commonest(title, "Rating", choice.ratings_left_out)


def _show_commonest(title: str, heading: str, counts: Counter[str]) -> None:
    rows = [(_shortened(name), count) for name, count in counts.most_common(_ROWS_SHOWN)]
    if others := len(counts) - len(rows):
        rows.append((f"({others:,} others)", counts.total() - sum(count for _, count in rows)))
    show_table(title, (heading, "Checks"), rows)


def _shortened(name: str) -> str:
    return f"{name[:_LONGEST_NAME]}..." if len(name) > _LONGEST_NAME else name or "(none)"
