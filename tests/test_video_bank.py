"""Videos in a bank, on the page and in decisions."""

import json
import sqlite3
from contextlib import closing

import cv2
import pytest
from PIL import Image, ImageOps

from browsing import chromium, page_of, visits
from filming import video
from making import ROOT, column, encoded, read, saan, write
from saan.bank.signals.pictures import DEFAULT_THRESHOLD, Pictures
from saan.content.pictures.alignment import Landmarks, align
from saan.content.pictures.overlay import shared_detail
from saan.content.video.motion import moved_towards

pytestmark = pytest.mark.slow


def photo(name):
    with Image.open(ROOT / f"examples/pictures/{name}.jpg") as picture:
        return ImageOps.fit(picture, (320, 240))


def slides(*names):
    return video([photo(name) for name in names for _ in range(3)], rate=1)


def rows_in(bank, table):
    with closing(sqlite3.connect(bank / "bank.sqlite")) as database:
        return database.execute(f"SELECT count(*) FROM {table}").fetchone()[0]


@pytest.fixture
def add(tmp_path):
    """To a bank with the real picture encoder."""

    def run(rows):
        listing = write(tmp_path / "known.parquet", rows) if isinstance(rows, list) else rows
        saan("bank", "add", tmp_path / "bank", listing)
        return tmp_path / "bank"

    return run


def test_real_copies_of_a_video_are_found_and_videos_of_one_kind_kept_apart(data, add, score):
    def clip(name):
        return str(next((data / "video").glob(f"{name}*")))

    expected = {"pattern-hd": "pattern-sd-grey", "sign-eat": "sign-eat", "sign-bird": None}
    bank = add([{"id": name, "image": clip(name), "label": "fake"} for name in {*expected.values()} - {None}])
    rows = score([{"image": clip(name)} for name in expected], "--bank", bank)
    assert column(rows, "match_id") == list(expected.values())
    assert rows[1]["match_score"] == 1


def test_a_still_from_between_the_frames_of_a_moving_camera_is_found(data):
    clip = cv2.VideoCapture(str(data / "video/chair-orig-22-sd-bar.mp4"))
    frames = [clip.read()[1] for _ in range(242)]
    known, seen = (
        cv2.cvtColor(cv2.resize(frames[n], (224, 336), interpolation=cv2.INTER_AREA), cv2.COLOR_BGR2GRAY)
        for n in (240, 238)
    )
    transform = align(Landmarks.find(known, 250), Landmarks.find(seen, 400)).transform
    moved = moved_towards(known, seen, transform)
    assert shared_detail(known, seen, transform) < DEFAULT_THRESHOLD < shared_detail(moved, seen, transform)


def test_a_still_finds_its_video_also_after_an_upgrade_and_until_it_is_removed(add, score, monkeypatch):
    bank = add([{"id": "film", "image": slides("coffee", "rocket", "cat"), "label": "fake"}])
    stills = [{"image": encoded(photo(name), "JPEG")} for name in ("coffee", "cat", "astronaut")]
    assert column(score(stills, "--bank", bank), "match_id") == ["film", "film", None]
    monkeypatch.setattr(Pictures, "version", Pictures.version + 1)
    assert column(score(stills, "--bank", bank), "match_id") == ["film", "film", None]
    saan("bank", "remove", bank, "film")
    assert [rows_in(bank, table) for table in ("pictures", "frames", "entry_pictures", "items")] == [0] * 4


def test_videos_that_share_only_an_end_card_are_no_copies(add, score):
    known = slides("coffee", "coffee", "rocket", "coffee", "astronaut")
    bank = add([{"id": "film", "image": known, "label": "fake"}])
    films = [
        slides("space-cup", "space-cup", middle, "space-cup", "astronaut") for middle in ("cat", "rocket")
    ]
    assert column(score([{"image": film} for film in films], "--bank", bank), "match_id") == [None, "film"]


def test_only_the_very_same_video_is_cleared(add, score):
    film = slides("coffee", "rocket")
    bank = add([{"id": "film", "text": "look", "image": film, "label": "real"}])
    files = [film, slides("coffee", "rocket", "giant-cat"), encoded(photo("coffee"))]
    rows = score([{"text": "look", "image": file} for file in files], "--bank", bank, "--threshold", 1e-6)
    assert column(rows, "match_id") == ["film"] * 3
    assert column(rows, "needs_review") == [False, True, True]


def test_the_page_shows_the_time_of_a_match_and_a_decision_outlives_its_video(add, score, tmp_path):
    bank = add([{"id": "rocket", "image": encoded(photo("rocket")), "label": "fake"}])
    film = write(tmp_path / "film.mp4", slides("coffee", "rocket", "cat"))
    [row] = score([{"id": "film", "image": film.name}], "--bank", bank)
    assert 3 <= row["matches"][0]["seconds"] < 6
    clock = f"0:0{row['matches'][0]['seconds']:.0f}"
    with chromium() as browser, visits(browser, tmp_path) as visit:
        tab = visit(page_of(tmp_path / "out.parquet", "--explain", 1))
        times = tab.page.locator(".pictures .time").all_inner_texts()
        assert (len(times), times[1]) == (3, f"{clock} matched")
        assert f"at {clock} of its video" in tab.text("h2")
        tab.press("f")
        tab.save()
    add(tmp_path / "decisions.jsonl")
    listed = [json.loads(line) for line in saan("bank", "list", bank).splitlines()]
    assert column(listed, "picture_hash")[1:] == [row["picture_hash"]]
    film.unlink()
    saan("bank", "add", tmp_path / "later", tmp_path / "decisions.jsonl")
    score([{"image": encoded(photo("cat"))}], "--bank", tmp_path / "later")
    assert column(read(tmp_path / "out.parquet"), "match_id") == ["film"]
