"""Explanations, and what the report gathers."""

import base64
import io
import re
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from browsing import numbered_posts, reposts, scan_of
from making import ROOT, encoded, image, labelled_rows, png, read, saan, write
from saan.content.pictures.access import PictureAccess
from saan.encoders.runtime import Runtime
from saan.hardware import choose_hardware
from saan.inference.decision_rule import DecisionRule
from saan.inference.model import load_model
from saan.inference.post_classifier import PostClassifier
from saan.reading.posts import Post
from saan.review import gallery, scan
from saan.review.copies import shrunk
from saan.review.influence import Subject, measure_influences, scores_of, split_post

PICTURES = ROOT / "examples/pictures"
CLAIM = "Unbelievable photo of a giant cat over the launch pad, officials report"


def test_removing_the_parts_shown_moves_the_score_most():
    model, picture = load_model(), (PICTURES / "giant-cat.jpg").read_bytes()
    scorer = PostClassifier(model, Runtime(choose_hardware()))
    rule = DecisionRule(model.calibration())
    other, found = measure_influences(
        scorer, [Subject(rule, "Two words", None), Subject(rule, CLAIM, picture)]
    )
    assert (len(other.words), other.regions) == (2, [])
    words = sorted(range(len(found.words)), key=lambda index: found.words[index].effect)
    cells = sorted(range(9), key=found.regions.__getitem__)
    parts = split_post(CLAIM, picture)
    removed = [(words[-3:], []), (words[:3], []), ([], cells[-3:]), ([], cells[:3])]
    posts = [Post(parts.text_without(spans), parts.pictures_without(cells)) for spans, cells in removed]
    scores = [score.p_fake for score in scores_of(scorer, posts)]
    assert scores[0] < scores[1]
    assert scores[2] < scores[3]


def test_an_explanation_gives_the_scored_files_answers_to_both_questions(tmp_path):
    posts, scored = (
        write(tmp_path / "p.jsonl", [{"id": 10**18 + 1, "text": CLAIM}]),
        tmp_path / "p.scored.parquet",
    )
    saan("score", posts)
    (row,) = read(scored)
    answers = [round(100 * row["p_claim"]), round(100 * row["p_fake"] / row["p_claim"])]
    for options in [], ["--prevalence", 0.003]:
        saan("score", posts, *options)
        printed = saan("explain", scored, 10**18 + 1)
        assert [int(share) for share in re.findall(r"\((\d+)%\)", printed)] == answers
        assert ("0.3% of posts are fake" in printed) == bool(options)
        assert CLAIM in printed
        assert f"labelled it {row['predicted_label']}" in printed


def test_any_post_can_be_explained(model, tmp_path):
    rows = [
        {"id": "007", "text": "etao hoax \x1b[2J", "image": [png(1, red=5), png(2, red=250)]},
        {"id": "broken", "text": "words", "image": [b"junk"]},
        {"id": "twice", "text": "hoax", "image": None},
        {"id": "twice", "text": None, "image": [png()]},
        {"id": None, "text": "nameless " * 500, "image": None},
    ]
    chosen = {"claim_match_id": ["c", *[None] * 4], "claim_match_label": ["fake", *[None] * 4]}
    chosen["claim_match_url"] = ["https://example.com/c", *[None] * 4]
    scored = scan_of(rows, tmp_path / "p.parquet", model, **chosen)
    printed = saan("explain", scored, "007")
    assert re.search(r'"hoax".* raised the score', printed)
    assert "\x1b" not in printed
    for part in ("2 pictures", "that of picture 2", "known to be false, entry c", "https://example.com/c"):
        assert part in printed
    assert "could not be read" in saan("explain", scored, "broken")
    assert re.findall(r"Post twice \(row (\d)", saan("explain", scored, "twice")) == ["2", "3"]
    assert "4,500 characters in all" in saan("explain", scored, "--row", 4)
    assert "no post with id 7" in saan("explain", scored, "7", code=1)
    assert "no post with id" in saan("explain", scored, "\udcff", code=1)
    assert "either" in saan("explain", scored, code=2)
    assert "overwritten" in saan("explain", scored, "007", "-o", scored, code=2)


def test_a_report_needs_neither_its_input_nor_its_model(model, tmp_path):
    moved = shutil.copytree(model, tmp_path / "model")
    posts, scored = write(tmp_path / "p.parquet", labelled_rows(4)), tmp_path / "p.scored.parquet"
    saan("score", posts, "--model", moved)
    shutil.rmtree(moved)
    assert "Scores are not explained" in saan("report", scored, "-o", tmp_path / "page.html")
    assert "The model labelled it" in saan("explain", scored, "0-1")
    write(posts, labelled_rows(4, 1))
    assert "no longer at its row" in saan("report", scored, "-o", tmp_path / "page.html")
    assert "not written by" in saan("report", posts, "-o", tmp_path / "page.html", code=1)
    assert "overwritten" in saan("report", scored, "-o", posts, code=2)
    posts.unlink()
    assert "Pictures are not shown" in saan("report", scored, "-o", tmp_path / "page.html")
    assert "data:image" not in (tmp_path / "page.html").read_text()


def test_a_retried_row_is_explained_with_the_settings_that_scored_it(model, train, tmp_path):
    write(tmp_path / "in/a.jsonl", [{"text": "words", "image": name} for name in ("early.png", "late.png")])
    later_model = train(labelled_rows(40, 1))
    for name, folder, threshold in ("early", model, 0.11), ("late", later_model, 0.87):
        write(tmp_path / f"in/{name}.png", png())
        options = ("--model", folder, "--threshold", threshold, "--max-failed", 1)
        saan("score", tmp_path / "in", "-o", tmp_path / "out", *options)
    for row, line in enumerate((11, 87)):
        printed = " ".join(saan("explain", tmp_path / "out", "--row", row).split())
        assert f"posts from {line}% up" in printed
        assert "not explained" not in printed


def test_a_report_says_how_many_queued_posts_it_leaves_out(model, tmp_path):
    rows = [*numbered_posts(3), *(row | {"id": "again"} for row in reposts(4))]
    scored = scan_of(rows, tmp_path / "p.parquet", model)
    printed = saan("report", scored, "-o", tmp_path / "page.html", "--groups", 2, "--explain", 0)
    assert "leaves out 5 of the 7 queued posts" in printed
    assert "leaves out 5 of the 7 queued posts" in (tmp_path / "page.html").read_text()


def test_stories_are_found_across_batches_and_inputs(model, tmp_path, monkeypatch):
    monkeypatch.setattr(scan, "_BATCH_ROWS", 3)
    for night in range(2):
        rows = [{"id": f"{night}-{n}", "text": f"claim number {n % 4}"} for n in range(7)]
        write(tmp_path / f"in/{night}.parquet", rows)
    saan("score", tmp_path / "in", "-o", tmp_path / "all.parquet", "--model", model)
    rows = read(tmp_path / "all.parquet")
    ranked = sorted(rows, key=lambda row: (-row["needs_review"], -row["review_priority"], row["story"]))
    stories = scan.Scan(tmp_path / "all.parquet").top_stories(3)
    assert [story.name for story in stories] == list(dict.fromkeys(row["story"] for row in ranked))[:3]
    for story in stories:
        places = {f"{post.origin.source.location[-9]}-{post.row}" for post in story.posts}
        assert places == {row["id"] for row in rows if row["story"] == story.name}


def test_near_copies_past_the_limit_are_shown_as_their_groups_picture(model, tmp_path, monkeypatch):
    monkeypatch.setattr(gallery, "_MOST_WITH_NEAR_COPIES", 2)
    rows = [{"text": "the same claim", "image": png() + bytes(n)} for n in range(4)]
    (story,) = scan.Scan(scan_of(rows, tmp_path / "p.parquet", model)).top_stories(9)
    (group,) = story.groups
    pictures = gallery.Gallery(PictureAccess(), [])
    pictures.add_stories([story], ())
    assert [pictures.stand_in(post, group) for post in group.posts] == [
        None,
        None,
        *group.posts[0].pictures * 2,
    ]


@given(st.integers(1, 400), st.integers(1, 400), st.booleans())
def test_a_copy_keeps_its_shape_and_is_never_enlarged(width, height, turned):
    exif = Image.Exif()
    exif[0x0112] = 6 if turned else 1
    copy = shrunk(encoded(image(size=(width, height)), "WEBP", exif=exif, method=0), 10_000)
    scale = min((10_000 / (width * height)) ** 0.5, 1)
    upright = (height, width) if turned else (width, height)
    assert (copy.width, copy.height) == pytest.approx([side * scale for side in upright], abs=1.01)
    with Image.open(io.BytesIO(base64.b64decode(copy.data.partition(",")[2]))) as stored:
        assert stored.size == (copy.width, copy.height)


def test_a_picture_is_taken_from_whichever_night_still_has_it(model, tmp_path):
    nights = [write(tmp_path / f"in/{night}.parquet", reposts(2)) for night in range(2)]
    saan("score", tmp_path / "in", "-o", tmp_path / "out", "--model", model)
    nights[0].unlink()
    assert "not shown" not in saan("report", tmp_path / "out", "-o", tmp_path / "page.html", "--explain", 0)
    assert (tmp_path / "page.html").read_text().count("data:image") == 1


@pytest.mark.parametrize(
    ("name", "content", "columns"),
    [
        ("p.csv", b'id;text\n1;other\n007;"two\nlines"\n', []),
        (
            "p.jsonl",
            [{"status": {"id": "1", "say": "other"}}, {"status": {"id": "007", "say": "two\nlines"}}],
            ["--id-column", "status.id", "--text-column", "status.say"],
        ),
        ("p.jsonl", [{"text": "other"}, {"text": "two\nlines"}], []),
    ],
    ids=["csv", "dotted names in a renamed column", "no ids"],
)
def test_ids_and_texts_are_read_back_as_they_were_scored(model, tmp_path, name, content, columns):
    saan("score", write(tmp_path / name, content), "--model", model, *columns)
    scored = scan.Scan(tmp_path / "p.scored.parquet")
    (post,) = scored.at_row(1)
    assert post.text == "two\nlines"
    assert [post.row for post in scored.with_id("007")] == ([1] if "007" in str(content) else [])


def test_a_picture_that_needs_mending_is_copied_too():
    notes = PngInfo()
    notes.add_text("history", "x" * 2**21, zip=True)
    copy = shrunk(encoded(image(size=(300, 100)), pnginfo=notes), 7500)
    assert (copy.width, copy.height) == (150, 50)
