"""How often the starter model flags real photos: as they are, as harmless memes, and in screenshots."""

import random
import tempfile
from itertools import cycle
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
    posts = workloads.test_posts(data, "twitter-2016")
    real = {str(post["image"]): post["text"] for post in posts if post["label"] == "real"}
    photos, draw = [Image.open(path).convert("RGB") for path in real], random.Random(0)
    kinds = {
        "photos": photos,
        "memes": [caption_bar(photo, draw, CAPTIONS) for photo in photos],
        "screenshots": [screenshot(photo, draw, CAPTIONS) for photo in photos],
    }
    with tempfile.TemporaryDirectory() as scratch:
        print_row("", "With its own tweet", "With a joke as its text")
        for kind, pictures in kinds.items():
            flagged = []
            for texts in (real.values(), cycle(CAPTIONS)):
                rows = [{"text": text, "image": jpeg(p)} for text, p in zip(texts, pictures, strict=False)]
                score(file := workloads.write(rows, Path(scratch, "posts.parquet")))
                flagged.append(f"{(scored_column(file, 'predicted_label') == 'fake').sum()} of {len(rows)}")
            print_row(kind, *flagged)


if __name__ == "__main__":
    main()
