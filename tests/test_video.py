"""Videos and animations: their frames, their limits, and their way through the commands."""

import json
import struct
from hashlib import sha256
from http.server import BaseHTTPRequestHandler

import numpy as np
import pyarrow as pa
import pytest
from PIL import Image, ImageDraw

from filming import video
from making import column, encoded, image, labelled_rows, png, write
from saan import TableScorer, load_model
from saan.content.pictures.decoding import decode_within
from saan.content.video import frames as worker
from saan.content.video.containers import has_frames
from saan.content.video.frames import frames_of
from saan.errors import RowError
from saan.limits import MAX_FRAMES, MAX_VIDEO_BYTES

SIZE = (96, 80)
BLACK = Image.new("RGB", SIZE)
SCENES = [image(seed, SIZE) for seed in range(3)]
# Four seconds: a second of black, and one of each scene.
FILM = [picture for picture in (BLACK, *SCENES) for _ in range(5)]


def animation(form, pictures=(BLACK, *SCENES), duration=1000):
    return encoded(pictures[0], form, save_all=True, append_images=pictures[1:], duration=duration)


def shows(frame, picture):
    pixels = np.asarray(decode_within(frame.jpeg, 10**6), float)
    return pixels.shape[1::-1] == picture.size and abs(pixels - np.asarray(picture)).mean() < 14


@pytest.mark.parametrize("form", ["mp4", "mov", "mkv", "webm", "GIF", "PNG", "WEBP", "AVIF"])
def test_each_scene_gives_a_frame_and_blank_ones_give_none(form):
    data = video(FILM, form) if form.islower() else animation(form)
    assert has_frames(data)
    frames = frames_of(data)
    assert [int(frame.seconds) for frame in frames] == [1, 2, 3]
    assert all(map(shows, frames, SCENES))


@pytest.mark.parametrize("data", [encoded(BLACK, form) for form in ("GIF", "AVIF")] + [animation("TIFF")])
def test_a_still_picture_or_a_document_is_no_video(data):
    assert not has_frames(data)


def test_frames_are_bounded_and_still_cover_a_short_scene_of_a_long_video():
    moving = [SCENES[0].rotate(step % 40 - 20) for step in range(590)]
    frames = frames_of(video([*moving[:301], *[SCENES[1]] * 3, *moving[301:]], rate=1))
    assert len(frames) <= MAX_FRAMES
    assert [301 <= frame.seconds < 304 for frame in frames if shows(frame, SCENES[1])] == [True]


def test_a_line_of_words_on_black_is_not_blank():
    slides = [Image.new("RGB", (640, 360)) for _ in range(2)]
    for slide, words in zip(slides, ("The bridge has fallen", "Share this at once"), strict=True):
        ImageDraw.Draw(slide).text((200, 170), words, font_size=20)
    assert len(frames_of(video(slides, rate=1))) == 2


def test_a_phones_video_is_turned_upright():
    upright = struct.pack(">9i", 65536, 0, 0, 0, 65536, 0, 0, 0, 2**30)
    turned = struct.pack(">9i", 0, 65536, 0, -65536, 0, 0, 0, 0, 2**30)
    start, _, end = video([SCENES[0].rotate(90, expand=True)] * 3).rpartition(upright)
    [frame] = frames_of(start + turned + end)
    assert shows(frame, SCENES[0])


def test_a_video_scores_as_its_most_suspect_frame_and_is_one_place(score, model):
    film = video(FILM)
    pictures = [[png(9), film], [film], *([frame.jpeg] for frame in frames_of(film))]
    rows = [{"text": "a hoax", "image": files} for files in pictures]
    both, alone, *frames = score(rows, "--precision", "fp32")
    assert alone["p_fake"] == pytest.approx(max(column(frames, "p_fake")), abs=1e-5)
    assert both["picture_hashes"] == [sha256(data).hexdigest() for data in pictures[0]]
    assert (both["pictures_read"], alone["scored_picture"]) == (2, 1)
    [from_python] = TableScorer(load_model(model)).score(pa.Table.from_pylist(rows[1:2])).to_pylist()
    assert from_python["p_fake"] == pytest.approx(alone["p_fake"], abs=0.02)


def test_videos_that_only_start_alike_are_no_reposts(score):
    films = [video(FILM), video(FILM), video([*FILM[:-5], *[image(7, SIZE)] * 5])]
    first, same, other = column(score([{"text": "look", "image": film} for film in films]), "repost_group")
    assert first == same != other


def test_videos_train(train):
    rows = labelled_rows(40)
    for number, row in enumerate(rows[:4]):
        red = 250 if row["label"] == "fake" else 5
        row["image"] = video([image(100 * number + n, SIZE, red) for n in range(3)], rate=1)
    facts = json.loads((train(rows) / "config.json").read_text())["training"]
    assert (facts["posts"], facts["pictures"]) == (40, 40)


def test_a_bad_video_fails_alone_and_says_why(score, tmp_path):
    mp4, mkv = video(FILM), video(FILM, "mkv")
    files = {
        "cut off": mp4[: len(mp4) // 2],
        "cut off or": mkv[: len(mkv) * 3 // 4],
        "cut off or damaged": animation("GIF")[:-300],
        "damaged": mp4[:12] + bytes(500),
        "only blank frames": video([BLACK] * 5),
        "too long": video(SCENES * 220, rate=1),
        "is too long": animation("GIF", duration=300_000),
        "too many pixels": video([SCENES[0].resize((4200, 2400))]),
        "too large": mp4,
        "": mp4,
    }
    paths = [write(tmp_path / f"{number}.mp4", data) for number, data in enumerate(files.values())]
    with paths[-2].open("r+b") as file:
        file.truncate(MAX_VIDEO_BYTES + 1)
    *failed, sound = score([{"text": "look", "image": str(path)} for path in paths])
    assert sound["status"] == "ok"
    for reason, row in zip(files, failed, strict=False):
        assert row["error"].startswith("video") and reason in row["error"]


def test_damage_gives_frames_or_a_row_error():
    draw, outcomes = np.random.default_rng(0), set()
    for container in ("mp4", "webm") * 4:
        data = np.frombuffer(video(FILM, container), np.uint8).copy()
        data[draw.integers(12, len(data), 12)] = draw.integers(0, 256, 12)
        try:
            outcomes.add(len(frames_of(data.tobytes())) > 0)
        except RowError as error:
            outcomes.add(error.reason.startswith("video"))
    assert outcomes == {True}


def test_a_decoder_that_hangs_or_crashes_fails_only_its_video(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(worker, "MAX_VIDEO_DECODING_SECONDS", 0.001)
        with pytest.raises(RowError, match="takes too long"):
            frames_of(video(FILM))
    monkeypatch.setattr("sys.executable", "false")
    with pytest.raises(RowError, match="broke off"):
        frames_of(video(FILM))


def test_a_playlist_opens_nothing(score, serve, tmp_path):
    film, requests = write(tmp_path / "private.mp4", video(FILM)), []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            self.send_error(404)

    playlists = [
        f"#EXTM3U\n#EXT-X-TARGETDURATION:4\n#EXTINF:4,\n{serve(Handler)}/a.ts\n#EXT-X-ENDLIST\n".encode(),
        f"ffconcat version 1.0\nfile '{film}'\n".encode(),
    ]
    # The last passes for a MOV file, and so reaches the decoder.
    files = [*playlists, b"#EXTmoov\n" + playlists[0]]
    rows = score([{"image": str(write(tmp_path / f"{n}.mp4", data))} for n, data in enumerate(files)])
    assert column(rows, "error")[:2] == ["video is a playlist, which is not followed"] * 2
    assert (rows[2]["status"], requests) == ("failed", [])
