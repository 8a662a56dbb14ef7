"""Times the `saan` command beside a plain open_clip loop, in one run and from an empty cache.

Without PARTS it prints the main table, in about five minutes on two cores.
"""

import json
import sys
import tempfile
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import click
import pyarrow.parquet as pq
import torch

import workloads
from commands import SAAN, print_row, run, run_for_peak
from saan.hardware import choose_hardware
from workloads import Row

# What holds oneDNN, MKL and torch's own kernels to AVX2.
AVX2_ONLY = {"ONEDNN_MAX_CPU_ISA": "AVX2", "MKL_ENABLE_INSTRUCTIONS": "AVX2", "ATEN_CPU_CAPABILITY": "avx2"}
# Where bf16 is emulated, the loop takes seconds a post.
EMULATED_BF16_POSTS = 2


@dataclass(frozen=True)
class Weights:
    saan_options: list[object]
    for_loop: object


@dataclass(frozen=True)
class Scoring:
    seconds: float
    peak_gib: float


@dataclass
class Benchmark:
    data: Path | None
    count: int
    loop_count: int
    cpu_time: bool
    scratch: Path
    loop_starts: list[float] = field(default_factory=list)

    @cached_property
    def weights(self) -> Weights:
        if self.data:
            return Weights([], "openai")
        from random_backbones import random_backbones

        encoders = random_backbones(self.scratch, tiny=False)
        settings, model = self.scratch / "settings.json", self.scratch / "model"
        settings.write_text(json.dumps({"encoders": encoders.model_dump(include={"clip", "clip_text"})}))
        rows = [row | {"label": ("fake", "real")[n % 2]} for n, row in enumerate(workloads.made_up_posts(40))]
        run(
            SAAN,
            "train",
            self.write(rows),
            "-o",
            model,
            "--config",
            settings,
            "--max-epochs",
            1,
            "--no-cache",
        )
        return Weights(
            ["--model", model, "--no-stories"],  # Stories need an encoder from the hub.
            Path(encoders.clip.repo, "open_clip_model.safetensors"),
        )

    def posts(self, count: int) -> list[Row]:
        if self.data:
            return workloads.distinct_posts(self.data, count)
        return list(workloads.made_up_posts(count))

    def write(self, rows: list[Row]) -> Path:
        return workloads.write(rows, self.folder() / "posts.parquet")

    def folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.scratch))

    def loop(self, rows: list[Row], precision: str = "fp32", **environment: object) -> float:
        """Milliseconds a post. Its cost a post is constant, so it gets a sample."""
        sample = rows[:: max(len(rows) // self.loop_count, 1)][: self.loop_count]
        script = Path(__file__).with_name("plain_loop.py")
        done = run(
            sys.executable, script, self.write(sample), precision, self.weights.for_loop, **environment
        )
        clock, cpu = map(float, done.printed.split())
        self.loop_starts.append(done.cpu_seconds - cpu if self.cpu_time else done.seconds - clock)
        return 1000 * (cpu if self.cpu_time else clock) / len(sample)

    def score(self, rows: list[Row], *options: object, **environment: object) -> Scoring:
        """From start to finish. The cache is on, as by default, and empty unless it is named."""
        arguments = ("score", self.write(rows), "--quiet", *self.weights.saan_options, *options)
        done, peak = run_for_peak(*arguments, **{"SAAN_CACHE_DIR": self.folder()} | environment)
        return Scoring(done.cpu_seconds if self.cpu_time else done.seconds, peak)

    def a_post(self, scoring: Scoring, posts: int) -> float:
        """Milliseconds for each post after the first, which leaves out start-up."""
        return 1000 * (scoring.seconds - self.one_post) / (posts - 1)

    def saan(self, rows: list[Row], **environment: object) -> float:
        return self.a_post(self.score(rows, **environment), len(rows))

    @cached_property
    def one_post(self) -> float:
        rows = self.posts(1)
        return min(self.score(rows).seconds for _ in range(3))

    @cached_property
    def distinct_run(self) -> Scoring:
        return self.score(self.posts(self.count))

    def distinct(self) -> None:
        rows, features = self.posts(self.count), torch.cpu.get_capabilities()
        plain, ours = self.loop(rows), self.a_post(self.distinct_run, len(rows))
        compare("Distinct posts, against the fp32 loop, ms", plain, ours)
        if choose_hardware().dtype == torch.bfloat16:
            compare("The same, against the loop in bf16, ms", self.loop(rows, "bf16"), ours)
        else:
            emulated = self.loop(rows[:EMULATED_BF16_POSTS], "bf16")
            compare("The same, against the loop in bf16 (emulated here), ms", emulated, ours)
        if not features.get("avx2") or choose_hardware().device.type != "cpu":
            return
        if features.get("avx512_f") or features.get("avx_vnni"):
            plain, ours = self.loop(rows, **AVX2_ONLY), self.saan(rows, **AVX2_ONLY)
        compare("Distinct posts with AVX2 only, against the fp32 loop, ms", plain, ours)

    def feed(self) -> None:
        rows = workloads.test_posts(self.needed_data, "twitter-2016")
        compare("twitter-2016 test posts, ms", self.loop(rows), self.saan(rows))

    def chinese(self) -> None:
        rows = pq.read_table(
            self.needed_data / "weibo-ced/test.parquet", columns=["text", "image"]
        ).to_pylist()
        compare("Long Chinese posts, ms", self.loop(rows), self.saan(rows))

    def start(self) -> None:
        while len(self.loop_starts) < 3:
            self.loop(self.posts(1))
        compare("One post, against the loop's start-up, s", min(self.loop_starts), self.one_post)

    def memory(self) -> None:
        print_row(f"Peak GiB, {self.count:,} distinct posts", "", self.distinct_run.peak_gib, "")
        # Enough to fill the features kept in memory. Repeats add rows at little cost in time.
        rows = [row for row in self.posts(4 * self.count) for _ in range(5)]
        print_row(
            f"Peak GiB, {len(rows):,} rows of {4 * self.count:,} posts", "", self.score(rows).peak_gib, ""
        )

    def nights(self) -> None:
        rows, cache = self.posts(self.count + self.count // 10), self.folder()
        first = self.saan(rows[: self.count], SAAN_CACHE_DIR=cache)
        second = self.saan(rows[-self.count :], SAAN_CACHE_DIR=cache)
        compare("A second night with 90% seen, against the first, ms", first, second)

    def photos(self) -> None:
        rows = list(workloads.large_photos(self.posts(self.loop_count), self.scratch))
        compare("12-megapixel photos, ms", self.loop(rows), self.saan(rows))

    def ray(self) -> None:
        rows, few = self.posts(self.count), self.count // 5
        long, short = (self.score(part, "--engine", "ray").seconds for part in (rows, rows[:few]))
        local = self.a_post(self.distinct_run, len(rows))
        compare("Ray, against the local engine, ms", local, 1000 * (long - short) / (len(rows) - few))

    def driver(self) -> None:
        for copies in (150, 1500):
            scoring = self.score(self.posts(20) * copies, "--engine", "ray")
            print_row(f"Peak GiB of Ray's driver, {20 * copies:,} rows", "", scoring.peak_gib, "")

    @property
    def needed_data(self) -> Path:
        if self.data is None:
            raise click.UsageError("This part needs --data.")
        return self.data


def compare(title: str, reference: float, ours: float) -> None:
    print_row(title, reference, ours, f"{reference / ours:.2f}x")


MAIN_TABLE = ("distinct", "feed", "chinese", "start", "memory")
WITHOUT_DATA = ("distinct", "start", "memory")


@click.command(help=__doc__)
@click.argument("parts", nargs=-1, type=click.Choice([*MAIN_TABLE, "nights", "photos", "ray", "driver"]))
@click.option("--data", type=Path, help="The benchmark data. Without it: random weights, and no network.")
@click.option("--posts", default=480, help="Distinct posts for saan.")
@click.option("--loop-posts", default=96, help="Posts for the loop.")
@click.option("--cpu-time", is_flag=True, help="For a busy machine. Set OMP_NUM_THREADS=1 with it.")
def main(parts: tuple[str, ...], data: Path | None, posts: int, loop_posts: int, cpu_time: bool) -> None:
    hardware = choose_hardware()
    print(torch.cpu.get_capabilities().get("cpu_name"), hardware.name, hardware.precision)
    print_row("Work", "Reference", "saan", "Ratio")
    with tempfile.TemporaryDirectory() as scratch:
        benchmark = Benchmark(data and data.absolute(), posts, loop_posts, cpu_time, Path(scratch))
        for part in parts or (MAIN_TABLE if data else WITHOUT_DATA):
            getattr(benchmark, part)()


if __name__ == "__main__":
    main()
