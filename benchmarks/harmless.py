"""How often the starter model flags real photos: as they are, as harmless memes, and in screenshots."""

import random
import tempfile
from pathlib import Path

import click
from PIL import Image

import workloads
from commands import print_row, score, scored_column
from edits import caption_bar, jpeg, screenshot

CAPTIONS = ("when monday hits again", "me on my way to work", "so true lol", "that weekend feeling")


@click.command(help=__doc__)
@click.option("--data", type=Path, required=True)
def main(data: Path) -> None:
    real = {str(p["image"]) for p in workloads.test_posts(data, "twitter-2016") if p["label"] == "real"}
    photos, draw = [Image.open(path).convert("RGB") for path in sorted(real)], random.Random(0)
    kinds = {
        "photos": photos,
        "memes": [caption_bar(photo, draw, CAPTIONS) for photo in photos],
        "screenshots": [screenshot(photo, draw, CAPTIONS) for photo in photos],
    }
    with tempfile.TemporaryDirectory() as scratch:
        for kind, pictures in kinds.items():
            rows = [{"text": CAPTIONS[n % len(CAPTIONS)], "image": jpeg(p)} for n, p in enumerate(pictures)]
            score(posts := workloads.write(rows, Path(scratch, "posts.parquet")))
            print_row(kind, f"{(scored_column(posts, 'predicted_label') == 'fake').sum()} of {len(rows)}")


if __name__ == "__main__":
    main()
