"""A trained model keeps the commits of its backbones. The hub is a small one on loopback."""

import hashlib
import json
import shutil
from http.server import BaseHTTPRequestHandler
from pathlib import Path

import pytest
from huggingface_hub import constants
from safetensors.torch import load_file, save_file

from making import column, labelled_rows, read, saan, write
from saan.config import TAIYI, preset_config
from saan.encoders.hub import with_commits
from saan.training import run

FIRST, SECOND = "1" * 40, "2" * 40


class Hub:
    """Every repository has the same two commits, with other weights in each."""

    def __init__(self, original, folder):
        self.main, self.asked, self.folder = FIRST, [], folder
        for commit in (FIRST, SECOND):
            shutil.copytree(original, folder / commit)
        weights = folder / SECOND / "model.safetensors"
        save_file({name: -values for name, values in load_file(weights).items()}, weights)

    def answer(self, path):
        """The commit, and the body."""
        self.asked.append(path)
        if path.startswith("/api/"):
            return self.main, json.dumps({"id": "team/text", "sha": self.main}).encode()
        revision, name = path.partition("/resolve/")[2].split("/", 1)
        commit = self.main if revision == "main" else revision
        return commit, Path(self.folder, commit, name).read_bytes()


@pytest.fixture
def hub(serve, tiny_encoders, tmp_path, monkeypatch):
    hub = Hub(tiny_encoders.clip_text.repo, tmp_path / "hub")

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            commit, body = hub.answer(self.path)
            self.send_response(200)
            self.send_header("X-Repo-Commit", commit)
            self.send_header("ETag", hashlib.sha256(body).hexdigest())
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            return body

        def do_GET(self):
            self.wfile.write(self.do_HEAD())

        def log_message(self, *arguments):
            pass

    url = serve(Handler)
    monkeypatch.setattr(constants, "ENDPOINT", url)
    monkeypatch.setattr(
        constants, "HUGGINGFACE_CO_URL_TEMPLATE", url + "/{repo_id}/resolve/{revision}/{filename}"
    )
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "downloads"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
    return hub


def trained_on_main(train):
    return train(labelled_rows(30), encoders={"clip_text": {"repo": "team/text"}}, training={"max_epochs": 1})


def revision_of(model):
    return json.loads((model / "config.json").read_text())["config"]["encoders"]["clip_text"]["revision"]


def scores_of(model, folder):
    posts = write(folder / "posts.parquet", labelled_rows(4, seed=1))
    saan("score", posts, "--model", model, "--no-stories", "--no-cache")
    return column(read(folder / "posts.scored.parquet"), "p_fake")


@pytest.mark.slow
def test_a_change_on_the_hub_leaves_a_trained_model_alone(hub, train, tmp_path):
    model = trained_on_main(train)
    before = scores_of(model, tmp_path)
    hub.main = SECOND
    assert (revision_of(model), revision_of(trained_on_main(train))) == (FIRST, SECOND)
    shutil.rmtree(constants.HF_HUB_CACHE)
    assert scores_of(model, tmp_path) == before


@pytest.mark.slow
def test_a_model_stored_with_a_branch_keeps_its_download_and_fine_tunes_on_it(
    hub, train, tmp_path, monkeypatch
):
    with monkeypatch.context() as patch:
        patch.setattr(run, "with_commits", lambda config, newest: config)
        model = trained_on_main(train)
    assert revision_of(model) == "main"
    before = scores_of(model, tmp_path)
    hub.main, hub.asked = SECOND, []
    assert scores_of(model, tmp_path) == before
    decisions = write(tmp_path / "decisions.parquet", labelled_rows(4, seed=2))
    saan("train", decisions, "--start-from", model, "-o", tmp_path / "tuned")
    assert (revision_of(tmp_path / "tuned"), hub.asked) == (FIRST, [])


def test_a_preset_asks_only_for_the_branches_that_it_uses(hub):
    chinese = preset_config("paper", "zh")
    with_commits(chinese.changing(network={"use_text": False}), newest=True)
    assert hub.asked == []
    pinned = with_commits(chinese, newest=True).encoders
    assert pinned == chinese.encoders.but(clip_text=TAIYI.but(revision=FIRST))
