"""`stories`, `search` and `stats` on a million posts of history, against the start-up of `score`.

    python benchmarks/million.py FOLDER --bank BANK

Scoring them would take hours, so the posts' scores, stories and vectors are made up. FOLDER keeps them
(2 GB) for the next run. Half have a picture, and one in 25 repeats a claim of BANK. Each of the ten nights
has 2,000 decided stories.
"""

import json
from datetime import UTC, datetime, timedelta
from pathlib import Path
from types import SimpleNamespace

import click
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from PIL import Image

from commands import print_row, run_for_peak
from saan.bank.opening import open_bank
from saan.content.pictures.fingerprints import FINGERPRINT_BYTES
from saan.index.matrix import Matrix
from saan.queueing.results import SCORE_SCHEMA
from saan.scanning.output.destination import METADATA_KEY, Provenance, Source
from saan.stories.contents import Contents
from saan.stories.history import FOLDER, About
from saan.stories.queries import bank_query
from saan.stories.remembering import write_segment

NIGHTS, REVIEWS, AUDITS = 10, 2000, 100
FIRST_NIGHT = datetime(2026, 3, 1, tzinfo=UTC)
CLIP_CHANNELS = 512


def noise(draw: np.random.Generator, count: int, width: int, most: int) -> Matrix:
    sizes = np.diff([*range(0, count, 4096), count])
    return Matrix(draw.integers(-most, most + 1, (size, width), np.int8) for size in sizes)


class Feed:
    """The first stories are the bank's claims, whose sizes follow Zipf's law. Other posts stand alone."""

    def __init__(self, folder: Path, bank: Path, posts_a_night: int) -> None:
        self.folder, self.bank, self.count = folder, bank, posts_a_night
        self.draw = np.random.default_rng(0)
        with open_bank(bank) as opened:
            query, self.entries, *_ = bank_query(opened)
            self.claims = [opened.entry(name).text or "" for name in self.entries]
        self.vectors, self.clip = query.wordings, query.clip
        self.words = np.array([word for claim in self.claims for word in claim.split()], object)

    def write_night(self, night: int) -> None:
        known, start = self.count // 25, FIRST_NIGHT + timedelta(night)
        stories = np.arange(self.count) + (night + 1) * self.count + len(self.claims)
        stories[:known] = self.draw.zipf(1.3, known) % min(len(self.claims), REVIEWS // 2)
        stories = self.draw.permutation(stories)
        times = start.timestamp() + np.sort(self.draw.integers(86_400, size=self.count))
        part = self.folder / f"scored/{night}.scored.parquet"
        run = f"{start:%Y%m%dT%H%M%S.%fZ}"
        table = self._table(night, stories, times)
        self._write_part(part, table, run)
        self._write_decisions(part, table)
        about = About(run=run, started=start, part=f"../{part.name}", inputs=run, clip=self.clip)
        facts = zip(range(self.count), table["id"].to_pylist(), table["views"].to_pylist(), strict=True)
        segment = part.with_name(FOLDER) / run
        write_segment(segment, about, self._night(stories, times), np.arange(self.count), facts)

    def _table(self, night: int, stories: np.ndarray, times: np.ndarray) -> pa.Table:
        distinct = np.unique(stories)
        reasons = dict.fromkeys(distinct[: REVIEWS - AUDITS].tolist(), "labelled_fake")
        reasons |= dict.fromkeys(distinct[-AUDITS:].tolist(), "audit")
        words, rows = self.draw.choice(self.words, (self.count, 20)), []
        for row, story in enumerate(stories.tolist()):
            reason = reasons.get(story)
            post = {
                "id": f"{night}-{row}",
                "text": " ".join(words[row]),
                "time": datetime.fromtimestamp(times[row], UTC).isoformat(),
                "views": row % 1000,
                "status": "ok",
                "predicted_label": "real",
                "needs_review": bool(reason),
                "review_reason": reason,
                "review_priority": 0.01,
                "repost_group": f"{night:08x}{row:08x}",
                "story": f"{story:016x}",
                "matches": [],
                "audit_chance": None if reason == "labelled_fake" else AUDITS / (len(distinct) - REVIEWS),
            }
            if story < len(self.claims):
                record = {"entry": self.entries[story], "label": "fake", "score": 0.9, "part": "text"}
                post |= {"text": f"{self.claims[story]} {words[row, 0]}", "matches": [record]}
                post |= {"claim_match_label": "fake", "claim_match_score": 0.9}
            rows.append(post)
        inputs = [*((name, pa.string()) for name in ("id", "text", "time")), ("views", pa.int64())]
        return pa.Table.from_pylist(rows, pa.schema([*inputs, *SCORE_SCHEMA]))

    def _write_part(self, part: Path, table: pa.Table, run: str) -> None:
        roles = {"id": "id", "text": "text", "time": "time", "reach": "views"}
        provenance = Provenance(
            sources=[Source(location=part.name, rows=self.count, roles=roles)],
            **{"run": run, "history": FOLDER, "bank": str(self.bank), "renamed": {}},
            **{"model_id": "", "model_folder": None, "threshold": 0.5, "prevalence": 0.5, "image_root": None},
        )
        part.parent.mkdir(parents=True, exist_ok=True)
        table = table.replace_schema_metadata({METADATA_KEY: provenance.model_dump_json()})
        pq.write_table(table, part, compression="zstd", row_group_size=2**15)

    def _write_decisions(self, part: Path, table: pa.Table) -> None:
        queued = np.flatnonzero(table["needs_review"])
        posts = table.take(queued).select(["id", "text", "story", "repost_group", "time"]).to_pylist()
        lines = (
            post
            | {"label": "fake" if post["story"].endswith("0") else "real", "decided_at": posts[-1]["time"]}
            | {"source_file": part.name, "source_row": row, "picture_hash": None}
            for row, post in zip(queued.tolist(), posts, strict=True)
        )
        (self.folder / "decisions").mkdir(exist_ok=True)
        (self.folder / f"decisions/{part.name.partition('.')[0]}.jsonl").write_text(
            "".join(json.dumps(line) + "\n" for line in lines)
        )

    def _night(self, stories: np.ndarray, times: np.ndarray) -> SimpleNamespace:
        """What `write_segment` reads of a `Night`. Every post has a wording of its own."""
        posts, shown = np.arange(self.count), self.count // 2
        width = self.vectors[posts[:1]].shape[1]

        def wordings(some: np.ndarray) -> np.ndarray:
            vectors = self.draw.integers(-26, 27, (len(some), width), np.int8)
            is_known = some < len(self.claims)
            vectors[is_known] = self.vectors[some[is_known]]
            return vectors

        contents = Contents(
            posts,
            posts.astype(np.uint64),
            Matrix(map(wordings, np.array_split(stories, 25))),
            posts[:shown],
            posts[:shown],
            posts[:shown].astype(np.uint64),
            noise(self.draw, shown, FINGERPRINT_BYTES, 120),
            noise(self.draw, shown, CLIP_CHANNELS, 60),
        )
        return SimpleNamespace(
            contents=contents,
            stories=SimpleNamespace(story_of=posts, centre_of=posts, centres=contents.wordings),
            wording_counts=np.ones(self.count),
            story=lambda post: f"{stories[post]:016x}",
            groups=posts,
            times=times,
        )


@click.command(help=__doc__)
@click.argument("folder", type=Path)
@click.option("--bank", type=Path, required=True, help="A bank with fake claims and pictures.")
@click.option("--posts", default=1_000_000)
@click.option("--only", default="", help="Time only the commands whose name holds this.")
def main(folder: Path, bank: Path, posts: int, only: str) -> None:
    scored, picture, one_post = folder / "scored", folder / "picture.png", folder / "one.jsonl"
    if not one_post.exists():
        feed = Feed(folder, bank.absolute(), posts // NIGHTS)
        for night in range(NIGHTS):
            feed.write_night(night)
        Image.effect_mandelbrot((640, 480), (-2, -1, 1, 1), 50).save(picture)
        one_post.write_text(json.dumps({"text": feed.claims[1], "image": picture.name}))
    commands = {
        "stories": ("stories", scored),
        "stories --growing": ("stories", scored, "--growing"),
        "search TEXT": ("search", scored, json.loads(one_post.read_text())["text"]),
        "search --picture": ("search", scored, "--picture", picture),
        "search --bank": ("search", scored, "--bank", bank, "--no-cache"),
        "stats": ("stats", scored, "--decisions", folder / "decisions", "-o", folder / "stats.html"),
    }
    start_up, _ = run_for_peak("score", one_post, "--no-cache")
    print_row("Command", "CPU s", f"Times the start-up of score, {start_up.cpu_seconds:.1f} s", "Peak GiB")
    for name, arguments in commands.items():
        if only in name:
            done, peak = run_for_peak(*arguments)
            print_row(name, done.cpu_seconds, done.cpu_seconds / start_up.cpu_seconds, peak)


if __name__ == "__main__":
    main()
