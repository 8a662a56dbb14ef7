"""Where `report` and `explain` find what a scored file refers to."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from saan_cli.options.basics import FOLDER, group, refuse_overwriting
from saan_cli.options.reading import pictures
from saan_cli.options.running import running

if TYPE_CHECKING:
    from saan.config import RunOptions
    from saan.content.pictures.access import PictureAccess
    from saan.review.inquiry import ReviewOptions
    from saan.review.scan import Scan

scored = click.argument("scored", type=click.Path(path_type=Path))


# Neither comes from the environment, where it would name today's model and not the scan's.
@group(
    click.option("--model", type=FOLDER, help="The model that gave the scores, if it has moved."),
    click.option("--bank", type=FOLDER, help="The bank that gave the matches, if it has moved."),
    pictures,
    running,
)
def reviewing(
    model: Path | None, bank: Path | None, pictures: "PictureAccess", running: "RunOptions"
) -> "ReviewOptions":
    from saan.review.inquiry import ReviewOptions

    return ReviewOptions(running, pictures, model, bank)


def open_scan(scored: Path, *outputs: Path | None) -> "Scan":
    from saan.review.scan import Scan

    scan = Scan(scored)
    for output in outputs:
        refuse_overwriting(output, *scan.files, *(origin.source.location for origin in scan.origins))
    return scan
