"""What a bank of 2,000 pictures finds of edited copies, and what it and the repost groups wrongly match."""

import io
import random
import tempfile
from pathlib import Path

import click
import numpy as np
import pyarrow.parquet as pq
from PIL import Image

import workloads
from commands import SAAN, print_row, run, score, scored_column
from edits import EDITS, jpeg
from screenshots import LAYOUTS

KNOWN = 2000
SCREENSHOTS_OF_A_LAYOUT = 40


def opened(picture: bytes) -> Image.Image:
    return Image.open(io.BytesIO(picture)).convert("RGB")


def pictures_in(*tables: Path) -> list[bytes]:
    columns = (pq.read_table(table, columns=["image"])["image"].to_pylist() for table in tables)
    return list(dict.fromkeys(picture for column in columns for picture in column))


def screenshots(data: Path, draw: random.Random) -> list[bytes]:
    """Each with other words, and the layouts in turn."""
    texts = pq.read_table(data / "claims/claims.parquet")["text"].to_pylist()
    words = iter(draw.sample(sorted({text[:60]: text for text in texts}.values()), 1000))
    layouts = list(LAYOUTS.values()) * SCREENSHOTS_OF_A_LAYOUT
    return [jpeg(layout(next(words), draw), 92) for layout in layouts]


@click.command(help=__doc__)
@click.option("--data", type=Path, required=True)
@click.option("--edited", default=100, help="How many known photos get edited copies.")
@click.option("--keep", type=Path, help="A folder in which to keep the bank and the scored files.")
def main(data: Path, edited: int, keep: Path | None) -> None:
    draw, ordinary = random.Random(1), data / "ordinary"
    # The settings were chosen on the first Twitter pictures, so the last ones are edited.
    photos, shots = workloads.twitter_pictures(data)[::-1], screenshots(data, draw)
    known_shots, other_shots = shots[: len(shots) // 2], shots[len(shots) // 2 :]
    known = [*photos, *known_shots, *pictures_in(ordinary / "tweets-train.parquet")][:KNOWN]
    with tempfile.TemporaryDirectory() as scratch:
        folder = keep or Path(scratch)
        folder.mkdir(exist_ok=True)

        def scan(name: str, pictures: list[bytes], column: str = "match_id") -> np.ndarray:
            rows = [{"text": "Look", "image": picture} for picture in pictures]
            posts = workloads.write(rows, folder / f"{name}.parquet")
            score(posts, *(["--bank", folder / "bank"] if column == "match_id" else []))
            found = scored_column(posts, column)
            posts.with_name("scored.parquet").rename(folder / f"{name}.scored.parquet")
            return found

        entries = workloads.write([{"image": p, "label": "fake"} for p in known], folder / "known.parquet")
        run(SAAN, "bank", "add", folder / "bank", entries)
        print_row("", *EDITS)
        for kind, originals in {"photos": photos[:edited], "screenshots": known_shots[:21]}.items():
            copies = [jpeg(edit(opened(p), draw)) for edit in EDITS.values() for p in originals]
            found = scan(kind, copies).reshape(len(EDITS), -1)
            right_entries = np.array([str(known.index(picture)) for picture in originals])
            print_row(f"{len(originals)} {kind}: matched", *found.astype(bool).mean(1))
            print_row("to their own entry", *(found == right_entries).mean(1))

        tables = [ordinary / f"{name}-test.parquet" for name in ("tweets", "memes", "reddit")]
        unrelated = {
            "Weibo": pictures_in(data / "weibo-ced"),
            "tweets, memes and Reddit": pictures_in(*tables),
            "other screenshots": other_shots,
        }
        for kind, pictures in unrelated.items():
            print_row(f"Unrelated, {kind}", f"{scan(kind, pictures).astype(bool).sum()} of {len(pictures)}")

        groups = scan("layouts", shots, "repost_group")
        print_row("Screenshots under one caption", f"{len(set(groups))} groups for {len(shots)}")
        plain = (lambda picture, _: picture, EDITS["resized"], EDITS["recompressed"])
        copies = [jpeg(edit(opened(p), draw)) for edit in plain for p in photos[:edited]]
        groups = scan("plain", copies, "repost_group").reshape(len(plain), -1)
        print_row(
            "Resized and recompressed copies in their original's group", *(groups[1:] == groups[0]).mean(1)
        )


if __name__ == "__main__":
    main()
