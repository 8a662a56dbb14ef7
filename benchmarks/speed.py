"""Times the `saan` command beside plain scripts and another checkout, in one run and from an empty cache.

Without PARTS it prints the main table, in about ten minutes on two cores once the banks are built.
"""

import json
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import click
import torch

import workloads
from commands import SAAN, print_row, run
from contestants import Bench, Checkout, PlainScripts, Scan
from saan.hardware import choose_hardware
from workloads import Row

# What holds oneDNN, MKL and torch's own kernels to AVX2.
AVX2_ONLY = {"ONEDNN_MAX_CPU_ISA": "AVX2", "MKL_ENABLE_INSTRUCTIONS": "AVX2", "ATEN_CPU_CAPABILITY": "avx2"}
# Enough to fill the features kept in memory, with a third of the run to spare.
POSTS_FOR_MEMORY = 2400


@dataclass
class Benchmark:
    bench: Bench
    given_data: Path | None
    count: int
    ours: Checkout
    peer: Checkout | None
    plain: PlainScripts
    loop_weights: object
    banks: Path

    @property
    def data(self) -> Path:
        if self.given_data is None:
            raise click.UsageError("This part needs --data.")
        return self.given_data

    def posts(self, count: int) -> list[Row]:
        if self.given_data:
            return workloads.distinct_posts(self.given_data, count)
        return list(workloads.made_up_posts(count))

    @cached_property
    def tweets(self) -> list[Row]:
        return workloads.rows_of(self.data / "ordinary/tweets-test.parquet", "text", "image")[: self.count]

    @cached_property
    def distinct_scans(self) -> dict[Path, Scan]:
        rows = self.posts(self.count)
        return {checkout.root: checkout.scan(rows) for checkout in (self.ours, self.peer) if checkout}

    def bank(self, checkout: Checkout) -> Path:
        """Only its pictures are matched with the peer, which is spared the claims."""
        is_ours = checkout is self.ours
        if not (folder := self.banks / ("bank" if is_ours else "peer-bank")).exists():
            known = [row for row in workloads.known_fakes(self.data) if is_ours or row["image"]]
            checkout.run("bank", "add", folder, self.bench.write(known))
        return folder

    def loop(self, rows: Sequence[Row], precision: str = "fp32", **variables: str) -> float:
        return self.plain.milliseconds("plain_loop.py", rows, precision, self.loop_weights, **variables)

    def compare(self, title: str, measure: Callable[[Checkout], float], plain: float | None = None) -> float:
        ours = measure(self.ours)
        if plain:
            print_ratio(title, "plain", plain, ours)
        if self.peer:
            print_ratio(title, "peer", measure(self.peer), ours)
        if not (plain or self.peer):
            print_row(title, "", "", ours, "")
        return ours

    def whole(self) -> None:
        options = ("--bank", self.bank(self.ours))
        scan = self.ours.scan(self.tweets, *options)
        ours = self.ours.milliseconds(self.tweets, *options, scan=scan)
        print_ratio(
            "The whole job, ms", "plain", self.plain.milliseconds("plain_script.py", self.tweets), ours
        )
        print_row("Its start-up, s", "", "", self.ours.start_up(self.tweets[0], *options), "")
        print_row(f"Its peak GiB, {len(self.tweets)} posts", "", "", scan.peaks_gib[-1], "")

    def memory(self) -> None:
        rows = workloads.many_tweets(self.data, POSTS_FOR_MEMORY)
        peaks = self.ours.scan(rows, "--bank", self.bank(self.ours)).peaks_gib
        sixths = [peaks[sixth * (len(peaks) - 1) // 6] for sixth in range(1, 7)]
        print_row(f"Peak GiB after each sixth of {len(rows):,} posts", *sixths)

    def distinct(self) -> None:
        rows, hardware, features = self.posts(self.count), choose_hardware(), torch.cpu.get_capabilities()

        def measure(checkout: Checkout) -> float:
            return checkout.milliseconds(rows, scan=self.distinct_scans[checkout.root])

        ours = self.compare("Distinct posts, ms", measure, self.loop(rows))
        if hardware.dtype == torch.bfloat16:
            print_ratio("Distinct posts, ms", "plain, in bf16", self.loop(rows, "bf16"), ours)
        if hardware.device.type == "cpu" and (features.get("avx512_f") or features.get("avx_vnni")):
            held = self.ours.milliseconds(rows, scan=self.ours.scan(rows, cache=None, **AVX2_ONLY))
            print_ratio("Distinct posts with AVX2 only, ms", "plain", self.loop(rows, **AVX2_ONLY), held)

    def feed(self) -> None:
        rows = workloads.test_posts(self.data, "twitter-2016")
        self.compare("twitter-2016 test posts, ms", lambda each: each.milliseconds(rows), self.loop(rows))

    def chinese(self) -> None:
        rows = workloads.rows_of(self.data / "weibo-ced/test.parquet", "text", "image")
        self.compare("Long Chinese posts, ms", lambda each: each.milliseconds(rows), self.loop(rows))

    def matching(self) -> None:
        """By the clock, in a second scan whose features are cached, so that nothing runs beside it."""
        rows = [{"image": row["image"]} for row in self.tweets]

        def measure(checkout: Checkout) -> float:
            options = ("--bank", self.bank(checkout), *["--no-picture-text"] * (checkout is self.ours))
            again = checkout.scan(rows, *options, cache=checkout.scan(rows, *options).cache)
            return 1000 * again.stage_seconds("match") / len(rows)

        self.compare("Matching an unrelated picture, ms", measure)

    def report(self) -> None:
        def measure(checkout: Checkout) -> float:
            scan = self.distinct_scans[checkout.root]
            return checkout.run(
                "report", scan.output, "-o", scan.output.with_suffix(".html"), cache=scan.cache
            )

        self.compare(f"A report for {self.count:,} posts, s", measure)

    def train(self) -> None:
        """Start-up is included, and the cache is empty."""
        dataset = ("--dataset", "twitter", "--data-dir", self.data / "twitter")
        self.compare(
            "Training on twitter, s",
            lambda each: each.run("train", *dataset, "-o", self.bench.folder(), cache=self.bench.folder()),
        )

    def start(self) -> None:
        row = self.posts(1)[0]
        if not self.plain.start_ups:
            self.loop([row])
        self.compare("One post, s", lambda each: each.start_up(row), min(self.plain.start_ups))

    def nights(self) -> None:
        rows = self.posts(self.count + self.count // 10)
        tonight, cache = rows[-self.count :], self.bench.folder()
        first, second = (
            self.ours.milliseconds(night, scan=self.ours.scan(night, cache=cache))
            for night in (rows[: self.count], tonight)
        )
        print_ratio("A second night with 90% seen, ms", "the first", first, second)

    def photos(self) -> None:
        rows = list(workloads.large_photos(self.posts(self.plain.count), self.bench.scratch))
        self.compare("12-megapixel photos, ms", lambda each: each.milliseconds(rows), self.loop(rows))

    def ray(self) -> None:
        """Ray's start-up varies, so this is the difference of two runs."""
        options, few = ("--bank", self.bank(self.ours)), len(self.tweets) // 5
        long, short = (
            self.ours.scan(rows, *options, "--engine", "ray").seconds
            for rows in (self.tweets, self.tweets[:few])
        )
        ray = 1000 * (long - short) / (len(self.tweets) - few)
        print_ratio("The whole job on Ray, ms", "local", self.ours.milliseconds(self.tweets, *options), ray)

    def driver(self) -> None:
        for copies in (150, 1500):
            scan = self.ours.scan(self.posts(20) * copies, "--engine", "ray")
            print_row(f"Peak GiB of Ray's driver, {20 * copies:,} rows", "", "", scan.peaks_gib[-1], "")


def print_ratio(title: str, against: str, reference: float, ours: float) -> None:
    print_row(title, against, reference, ours, f"{reference / ours:.2f}x")


def random_weights(bench: Bench) -> tuple[list[object], Path]:
    """The options of a scan, and the loop's weights."""
    from random_backbones import random_backbones

    encoders = random_backbones(bench.scratch, tiny=False)
    settings, model = bench.scratch / "settings.json", bench.scratch / "model"
    settings.write_text(json.dumps({"encoders": encoders.model_dump(include={"clip", "clip_text"})}))
    rows = [row | {"label": ("fake", "real")[n % 2]} for n, row in enumerate(workloads.made_up_posts(40))]
    run(SAAN, "train", bench.write(rows), "-o", model, "--config", settings, "--max-epochs", 1, "--no-cache")
    # Stories need an encoder from the hub.
    return ["--model", model, "--no-stories"], Path(encoders.clip.repo, "open_clip_model.safetensors")


MAIN_TABLE = ("whole", "distinct", "feed", "chinese", "matching", "report", "start", "memory")
WITHOUT_DATA = ("distinct", "start")


@click.command(help=__doc__)
@click.argument(
    "parts", nargs=-1, type=click.Choice([*MAIN_TABLE, "train", "nights", "photos", "ray", "driver"])
)
@click.option("--data", type=Path, help="The benchmark data. Without it: random weights, and no network.")
@click.option("--peer", type=Path, help="Another checkout of saan, whose dependencies are installed.")
@click.option("--keep", type=Path, help="A folder in which to keep the banks for later runs.")
@click.option("--posts", default=1000, help="Distinct posts for saan.")
@click.option("--loop-posts", default=64, help="Posts for the plain scripts.")
@click.option("--cpu-time", is_flag=True, help="For a busy machine. Set OMP_NUM_THREADS=1 with it.")
def main(
    parts: tuple[str, ...],
    data: Path | None,
    peer: Path | None,
    keep: Path | None,
    posts: int,
    loop_posts: int,
    cpu_time: bool,
) -> None:
    if peer and not data:
        raise click.UsageError("--peer needs --data.")
    print(processor())
    print_row("Work", "Against", "That", "saan", "Ratio")
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(Path(scratch), cpu_time)
        options, loop_weights = ([], "openai") if data else random_weights(bench)
        benchmark = Benchmark(
            bench,
            data and data.absolute(),
            posts,
            Checkout(bench, Path(__file__).absolute().parents[1], options),
            peer and Checkout(bench, peer.absolute()),
            PlainScripts(bench, loop_posts),
            loop_weights,
            keep or bench.scratch,
        )
        for part in parts or (MAIN_TABLE if data else WITHOUT_DATA):
            getattr(benchmark, part)()


def processor() -> str:
    hardware, features = choose_hardware(), torch.cpu.get_capabilities()
    names = ("avx2", "avx_vnni", "avx512_f", "avx512_vnni", "avx512_bf16", "amx_int8")
    instructions = ", ".join(name for name in names if features.get(name))
    return f"{features.get('cpu_name')} ({instructions}); {hardware.name}, {hardware.precision}"


if __name__ == "__main__":
    main()
