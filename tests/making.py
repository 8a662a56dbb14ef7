"""Posts and files for tests, and a way to run the command."""

import io
import json
import os
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from click.testing import CliRunner
from PIL import Image

from saan_cli.main import main

ROOT = Path(__file__).parent.parent


def saan(*arguments, code=0, env=None):
    result = CliRunner().invoke(main, list(map(str, arguments)), env=env, catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result.output


def image(seed=0, size=(48, 40), red=None):
    pixels = np.random.default_rng(seed).integers(0, 256, (5, 6, 3), np.uint8)
    if red is not None:
        pixels[..., 0] = red
    return Image.fromarray(pixels).resize(size, Image.Resampling.NEAREST)


def encoded(picture, form="PNG", **options):
    file = io.BytesIO()
    picture.save(file, form, **options)
    return file.getvalue()


def png(seed=0, **options):
    return encoded(image(seed, **options))


def labelled_rows(count, seed=0, signal=("text", "picture")):
    """Fakes are red, or say "hoax", or both."""
    draw, rows = np.random.default_rng(seed), []
    for number in range(count):
        fake = number % 2 == 0
        words = ["".join(draw.choice(list("etaoinshr"), 4)) for _ in range(draw.integers(2, 6))]
        words += ["hoax" if fake else "report"] if "text" in signal else []
        picture = png(seed * 10_000 + number, red=(250 if fake else 5) if "picture" in signal else None)
        rows.append(
            {
                "id": f"{seed}-{number}",
                "text": " ".join(words),
                "image": picture,
                "label": "fake" if fake else "real",
            }
        )
    return rows


def write(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".parquet":
        pq.write_table(rows if isinstance(rows, pa.Table) else pa.Table.from_pylist(rows), path)
    else:
        path.write_bytes(
            rows if isinstance(rows, bytes) else "".join(json.dumps(r) + "\n" for r in rows).encode()
        )
    return aged(path)


def aged(path, seconds=86_400):
    """Files in a folder are scored only once they have stopped changing."""
    then = path.stat().st_mtime - seconds
    os.utime(path, (then, then))
    return path


def read(path):
    return pq.read_table(path).to_pylist()


def column(rows, name):
    return [row[name] for row in rows]


def record_of(output):
    path = max((output / "_runs").iterdir()) if output.is_dir() else output.with_suffix(".run.json")
    return json.loads(path.read_text())
