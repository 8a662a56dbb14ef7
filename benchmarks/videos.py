"""What a bank finds of videos and in them, and what a minute of video costs. Needs `pip install av`."""

import io
import random
import tempfile
import time
from collections.abc import Iterable, Iterator
from itertools import chain, cycle, islice
from pathlib import Path

import av
import click
import pyarrow as pa
from PIL import Image, ImageOps

import saan
import workloads
from commands import SAAN, cpu_seconds_of_children, print_row, run
from edits import jpeg

RATE = 30
HD, SMALL = (1280, 720), (640, 360)
KNOWN = ("chair-orig", "pattern-hd", "doorknob", "bottle", "sign-again", "sign-book")
COPIES = ("chair-19", "chair-22", "pattern-sd")
OTHERS = ("sign-bird", "sign-eat")
STILLS_OF_A_CLIP = 15
PICTURES_SHOWN = 12


def frames(clip: Path) -> Iterator[av.VideoFrame]:
    with av.open(clip) as container:
        yield from container.decode(video=0)


def h264(pictures: Iterable[av.VideoFrame], size: tuple[int, int], key_frame_every: int) -> bytes:
    file = io.BytesIO()
    settings = {"preset": "veryfast", "g": str(key_frame_every), "sc_threshold": "0"}
    with av.open(file, "w", "mp4") as container:
        stream = container.add_stream("libx264", RATE, settings, width=size[0], height=size[1])
        for picture in pictures:
            # A copy, since a decoded frame has its own time and kind.
            pixels = picture.reformat(*size, "yuv420p").to_ndarray()
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "yuv420p")))
        container.mux(stream.encode())
    return file.getvalue()


def matches_of(scorer: saan.TableScorer, files: list[bytes]) -> list[list[dict]]:
    return scorer.score(pa.table({"image": files}))["matches"].to_pylist()


def is_found(entry: str, matches: list[dict]) -> bool:
    return any(match["entry"] == entry for match in matches)


def measure_copies(scorer: saan.TableScorer, clips: dict[str, Path]) -> None:
    names = (*COPIES, *OTHERS)
    for name, matches in zip(names, matches_of(scorer, [clips[n].read_bytes() for n in names]), strict=True):
        print_row(name, [(match["entry"], round(match["score"], 2)) for match in matches])


def measure_stills(scorer: saan.TableScorer, clips: dict[str, Path], draw: random.Random) -> None:
    for name in KNOWN:
        moments = set(draw.sample(range(sum(1 for _ in frames(clips[name]))), STILLS_OF_A_CLIP))
        stills = [
            jpeg(frame.to_image()) for number, frame in enumerate(frames(clips[name])) if number in moments
        ]
        found = matches_of(scorer, stills)
        wrong = sum(any(match["entry"] != name for match in matches) for matches in found)
        print_row(
            f"Stills of {name}", f"{sum(is_found(name, m) for m in found)} of {len(stills)}", f"{wrong} wrong"
        )


def measure_pictures_within(
    scorer: saan.TableScorer, photos: list[bytes], around: Path, draw: random.Random
) -> None:
    """Each is shown for three seconds, somewhere in twenty of another video."""
    background = [frame.reformat(*SMALL) for frame in islice(frames(around), 20 * RATE)]
    found = 0
    for number, photo in enumerate(photos):
        start, picture = draw.randrange(len(background)), Image.open(io.BytesIO(photo)).convert("RGB")
        shown = av.VideoFrame.from_image(ImageOps.pad(picture, SMALL))
        film = [*background[:start], *[shown] * 3 * RATE, *background[start:]]
        [matches] = matches_of(scorer, [h264(film, SMALL, draw.choice([60, 250]))])
        in_time = [match for match in matches if -0.1 < match["seconds"] - start / RATE < 3.1]
        found += is_found(f"photo-{number}", in_time)
    print_row("Known pictures within a video", f"{found} of {len(photos)}")


def measure_cost(options: dict[str, saan.ScoreOptions], clips: list[Path]) -> None:
    for key_frame_every in (60, 250):
        minute = islice(chain.from_iterable(map(frames, cycle(clips))), 60 * RATE)
        table = pa.table({"image": [h264(minute, HD, key_frame_every)]})
        for name, chosen in options.items():
            scorer = saan.TableScorer(saan.load_model(), chosen)
            start, children = time.process_time(), cpu_seconds_of_children()
            scorer.score(table)
            decoding = cpu_seconds_of_children() - children
            whole = time.process_time() - start + decoding
            print_row(
                f"A key frame in {key_frame_every}", name, f"{whole:.1f} s", f"{decoding:.1f} s decoding"
            )


@click.command(help=__doc__)
@click.option("--data", type=Path, required=True)
@click.option("--keep", type=Path, help="A folder in which to keep the bank.")
def main(data: Path, keep: Path | None) -> None:
    clips = {name: next((data / "video").glob(f"{name}*")) for name in (*KNOWN, *COPIES, *OTHERS)}
    photos = workloads.twitter_pictures(data)[::-1][:200]
    rows = [{"id": name, "image": clips[name].read_bytes(), "label": "fake"} for name in KNOWN]
    rows += [{"id": f"photo-{n}", "image": photo, "label": "fake"} for n, photo in enumerate(photos)]
    with tempfile.TemporaryDirectory() as scratch:
        bank = (keep or Path(scratch)) / "bank"
        run(SAAN, "bank", "add", bank, workloads.write(rows, Path(scratch, "known.parquet")))
        with_bank = saan.ScoreOptions(bank=bank, cache_gib=0)
        scorer, draw = saan.TableScorer(saan.load_model(), with_bank), random.Random(0)
        measure_copies(scorer, clips)
        measure_stills(scorer, clips, draw)
        measure_pictures_within(scorer, photos[:PICTURES_SHOWN], clips["chair-22"], draw)
        options = {
            "no bank": saan.ScoreOptions(cache_gib=0),
            "pictures matched": saan.ScoreOptions(bank=bank, cache_gib=0, picture_text=False),
            "words read too": saan.ScoreOptions(bank=bank, cache_gib=0, picture_text=True),
        }
        measure_cost(options, [clips[name] for name in (*COPIES, *OTHERS, "doorknob", "bottle")])


if __name__ == "__main__":
    main()
