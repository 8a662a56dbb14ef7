"""What a bank of a million pictures or hashes costs a scan, and whether it still finds their copies.

Filler hashes are random. Filler pictures are only embeddings, drawn from a normal distribution that is
fitted to the real ones: they compete for the shortlist, and can never be confirmed.
"""

import random
import shutil
import tempfile
from pathlib import Path

import click
import numpy as np

import workloads
from commands import SAAN, print_row, run, run_for_peak, scored_column
from edits import EDITS, jpeg
from matching import opened
from saan.bank.entries import Entry
from saan.bank.opening import open_for_change
from saan.index.vectors import from_stored, to_stored

KNOWN = 400
EDITED = 20
STEP = 20_000


def add_filler_pictures(folder: Path, count: int) -> None:
    draw, no_landmarks = np.random.default_rng(0), bytes(4)
    with open_for_change(folder) as bank:
        real = from_stored([row[0] for row in bank.database.execute("SELECT indexed FROM items")])
        spread = (real - real.mean(0)) / np.sqrt(len(real))
        for start in range(0, count, STEP):
            embeddings = real.mean(0) + draw.standard_normal((STEP, len(real)), np.float32) @ spread
            with bank.changing():
                for number, embedding in enumerate(embeddings, start):
                    item = bank.put_item("picture", number.to_bytes(32), to_stored(embedding), no_landmarks)
                    bank.put_entry(Entry(f"filler-{number}", "fake", b""), [item])


@click.command(help=__doc__)
@click.option("--data", type=Path, required=True)
@click.option("--size", default=1_000_000)
def main(data: Path, size: int) -> None:
    draw, photos = random.Random(0), workloads.twitter_pictures(data)[::-1][:KNOWN]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        banks = {
            name: folder / name for name in ("few pictures", "many pictures", "few hashes", "many hashes")
        }
        known = workloads.write([{"image": photo, "label": "fake"} for photo in photos], folder / "k.parquet")
        run(SAAN, "bank", "add", banks["few pictures"], known)
        run(SAAN, "bank", "export", banks["few pictures"], "-o", folder / "shared.jsonl")
        run(SAAN, "bank", "add", banks["few hashes"], folder / "shared.jsonl")
        for kind in ("pictures", "hashes"):
            shutil.copytree(banks[f"few {kind}"], banks[f"many {kind}"])
        add_filler_pictures(banks["many pictures"], size)
        run(SAAN, "bank", "add", banks["many pictures"], known)
        (folder / "hashes.csv").write_text(
            "pdq\n" + "".join(f"{draw.randbytes(32).hex()}\n" for _ in range(size))
        )
        adding = run(SAAN, "bank", "add", banks["many hashes"], folder / "hashes.csv")
        print_row("Adding the hashes, CPU s", adding.cpu_seconds)

        copies = [jpeg(edit(opened(photo), draw)) for photo in photos[:EDITED] for edit in EDITS.values()]
        posts = workloads.write(
            [{"text": "Look", "image": copy} for copy in copies], folder / "posts.parquet"
        )
        print_row("Bank", "Start, CPU s", "Each post, CPU ms", "Peak GiB", "Copies found")
        for name, options in {"none": (), **{name: ("--bank", bank) for name, bank in banks.items()}}.items():
            scan = ("score", posts, "-o", folder / "scored.parquet", "--quiet", "--no-cache", *options)
            scan += ("--no-stories", "--no-picture-text")
            start = min(run(SAAN, *scan, "--limit", 1).cpu_seconds for _ in range(2))
            whole, peak = run_for_peak(*scan)
            found = scored_column(posts, "match_id").astype(bool).mean()
            print_row(name, start, 1000 * (whole.cpu_seconds - start) / (len(copies) - 1), peak, found)


if __name__ == "__main__":
    main()
