"""The starter model, the API and the package, as a new user meets them."""

import re
import runpy
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pyarrow as pa
import pytest
from PIL import Image

import saan as library
from making import ROOT, encoded, labelled_rows, read, saan, write
from saan.locations import STARTER_MODEL


def test_the_starter_model_labels_the_examples(tmp_path):
    saan("score", ROOT / "examples/posts.jsonl", "-o", tmp_path / "out.parquet")
    labels = {row["id"]: row["predicted_label"] for row in read(tmp_path / "out.parquet")}
    assert [labels[post] for post in ("1", "2", "7", "8")] == ["real", "fake", "real", "real"]
    assert sum(path.stat().st_size for path in STARTER_MODEL.iterdir()) < 20e6


@pytest.mark.slow
def test_the_examples_show_a_story_a_screenshot_and_a_video(tmp_path, monkeypatch):
    made = shutil.ignore_patterns("known", "*.scored.*", ".*")
    monkeypatch.chdir(shutil.copytree(ROOT / "examples", tmp_path / "examples", ignore=made))
    commands = re.findall(r"^saan (.*)", Path("run").read_text(), re.MULTILINE)
    *_, stories, screenshot, video, _ = (" ".join(saan(*line.split()).split()) for line in commands)
    story_of = {row["id"]: row["story"] for row in read("posts.scored.parquet")}
    assert [post for post, story in story_of.items() if story == story_of["2"]] == list("2345")
    assert story_of["2"] in stories
    assert "tap-water" in screenshot
    assert "cat-montage" in video
    assert Path("review.html").exists()


def test_the_api_gives_what_the_command_writes(score, model):
    rows = [*labelled_rows(8, 1), {"id": "x", "text": "a", "image": b"junk", "label": None}]
    scorer = library.TableScorer(library.load_model(model), library.ScoreOptions(prevalence=0.1))
    table = pa.Table.from_pylist(rows)
    scored, expected = scorer.score(table).to_pylist(), score(rows, "--prevalence", 0.1)
    assert scored[:8] == expected[:8]
    assert scored[8]["error"] == expected[8]["error"]
    assert scorer.score(table.slice(0, 0)).num_rows == 0


def test_the_api_example_runs(capsys):
    runpy.run_path(str(ROOT / "examples/score_table.py"))
    assert [line.split()[0] for line in capsys.readouterr().out.splitlines()] == ["real", "fake"]


def files_in(folder):
    return {path.relative_to(folder) for path in folder.rglob("[!.]*.*") if path.suffix != ".pyc"}


@pytest.mark.slow
def test_the_wheel_scores_outside_the_checkout(tmp_path):
    subprocess.run(
        [sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", tmp_path, ROOT], check=True
    )
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(tmp_path / "site")
    assert files_in(tmp_path / "site/saan") == files_in(ROOT / "models/saan")
    script = (
        "import saan, sys; from saan_cli.main import main; assert 'site/saan' in saan.__file__;"
        "main(['score', sys.argv[1], '-o', '../out.parquet'], standalone_mode=False);"
        "main(['report', '../out.parquet', '-o', '../page.html', '--explain', '0'])"
    )
    subprocess.run(
        [sys.executable, "-c", script, ROOT / "examples/posts.jsonl"], cwd=tmp_path / "site", check=True
    )
    assert len(read(tmp_path / "out.parquet")) == 11


def test_help_and_completion_load_no_heavy_library():
    script = "import sys, saan_cli.main; sys.exit(bool({'torch', 'pyarrow', 'numpy'} & sys.modules.keys()))"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
    words = {"_SAAN_COMPLETE": "bash_complete", "COMP_WORDS": "saan sc", "COMP_CWORD": "1"}
    assert subprocess.check_output([Path(sys.executable).with_name("saan")], env=words) == b"plain,score\n"


@pytest.mark.slow
def test_warnings_are_shown_only_with_verbose(model, tmp_path):
    # Pillow warns of so many pixels when it opens the file.
    posts = write(tmp_path / "posts.parquet", [{"image": encoded(Image.new("1", (10_000, 10_000)), "PNG")}])
    script = (
        "import sys; from saan_cli.main import main\n"
        "for more in ([], ['--verbose']):\n"
        "    main([*sys.argv[1:], *more], standalone_mode=False); print('|', file=sys.stderr)"
    )
    arguments = ["score", posts, "--model", model, "--quiet", "--no-cache", "--max-failed", "1"]
    done = subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True, text=True)
    plain, verbose, _ = done.stderr.split("|\n")
    assert plain == ""
    assert "DecompressionBombWarning" in verbose
