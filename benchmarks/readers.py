"""Each reader's time and memory at 10,000 and 100,000 rows, on Linux: python benchmarks/readers.py"""

import csv
import json
import random
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from commands import print_row, run
from saan.file_kinds import zstd
from saan.reading.columns import Columns
from saan.reading.files import find_files
from saan.reading.reader import PostFile

SIZES = (10_000, 100_000)


def posts(count: int) -> list[dict[str, str]]:
    draw = random.Random(0)
    return [
        {"id": str(10**18 + n), "text": f'"{draw.randbytes(100).hex(" ", 4)}",\n', "image": f"{n}.jpg"}
        for n in range(count)
    ]


def files(folder: Path, count: int) -> Iterator[Path]:
    rows = posts(count)
    lines = "".join(json.dumps(row) + "\n" for row in rows).encode()
    contents = {
        "lines.jsonl": lines,
        "lines.jsonl.zst": zstd.compress(lines),
        "array.json": json.dumps(rows).encode(),
        "nested.json": json.dumps({"feed": [{"post": row} for row in rows]}, indent=1).encode(),
    }
    for name, content in contents.items():
        (folder / name).write_bytes(content)
    for name, separator in {"commas.csv": ",", "tabs.tsv": "\t"}.items():
        with (folder / name).open("w", newline="") as file:
            writer = csv.DictWriter(file, list(rows[0]), delimiter=separator)
            writer.writeheader()
            writer.writerows(rows)
    table = pa.Table.from_pylist(rows)
    pq.write_table(table.set_column(0, "id", table["id"].dictionary_encode()), folder / "dictionary.parquet")
    return iter(sorted(folder.iterdir()))


def read(path: str) -> None:
    """Makes the passes that scoring does, and prints their CPU seconds and the peak memory in MiB."""
    columns = Columns("post.id", "post.text", "post.image") if "nested" in path else Columns()
    pa.array([""])  # Its first call imports pandas.
    start = time.process_time()
    file = PostFile(find_files([path])[0], columns)
    assert sum(1 for post in file.posts() if post.text) == sum(count for count, _ in file.columns())
    peak = Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]
    print(time.process_time() - start, int(peak) / 1024)


def main() -> None:
    measured: dict[str, list[float]] = {}
    for count in SIZES:
        with tempfile.TemporaryDirectory() as folder:
            for path in files(Path(folder), count):
                printed = run(sys.executable, __file__, path).printed
                measured.setdefault(path.name, []).extend(map(float, printed.split()))
    print_row("File", "Seconds at 100,000", "Time ratio", "Memory ratio")
    for name, (few_seconds, few_mib, seconds, mib) in measured.items():
        print_row(name, seconds, seconds / few_seconds, mib / few_mib)


if __name__ == "__main__":
    read(sys.argv[1]) if sys.argv[1:] else main()
