import functools
import json
import os
import threading
from http.server import ThreadingHTTPServer
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from browsing import chromium, numbered_posts, page_of, scan_of, visits
from making import labelled_rows, read, saan, write
from random_backbones import random_backbones
from saan.encoders.sentences import SentenceEncoder

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_sessionfinish(session):
    """CI has all that the tests need, so a skip there is a lost test. Only its processor may vary."""
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    skipped = reporter.stats.get("skipped", []) if reporter else []
    lost = [report.nodeid for report in skipped if "AVX2" not in report.longrepr[2]]
    if lost and os.environ.get("SAAN_TEST_NO_SKIPS"):
        reporter.write_line(f"\nSAAN_TEST_NO_SKIPS is set, and these were skipped: {lost}", red=True)
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.fixture(scope="session", autouse=True)
def separate_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SAAN_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session", autouse=True)
def one_sentence_encoder():
    """Every scan needs it, and loading it takes longer than a tiny model's whole scan."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(SentenceEncoder, "build", functools.cache(SentenceEncoder.build))
        yield


@pytest.fixture(scope="session")
def data():
    if not os.environ.get("SAAN_TEST_DATA"):
        pytest.skip("SAAN_TEST_DATA does not name the benchmark data")
    return Path(os.environ["SAAN_TEST_DATA"]).absolute()


@pytest.fixture(scope="session")
def tiny_encoders(tmp_path_factory):
    return random_backbones(tmp_path_factory.mktemp("backbones"), tiny=True)


@pytest.fixture(scope="session")
def train(tmp_path_factory, tiny_encoders):
    """Trains a tiny model through the command line, and returns its folder."""

    def run(rows, *options, output=None, code=0, **sections):
        folder = tmp_path_factory.mktemp("training")
        paper = {"bert", "resnet", "resnet_size", "detector_size"} if "paper" in options else set()
        backbones = tiny_encoders.model_dump(include={"clip", "clip_text", *paper})
        small = {
            "encoders": backbones,
            "network": {"width": 16, "heads": 2, "feedforward": 32},
            "training": {"max_epochs": 2, "folds": 2},
        }
        (folder / "settings.json").write_text(
            json.dumps({k: v | sections.get(k, {}) for k, v in small.items()})
        )
        posts = rows if isinstance(rows, Path | str) else write(folder / "posts.parquet", rows)
        output = output or folder / "model"
        # In fp32, so that every processor trains the same model.
        fixed = ("--config", folder / "settings.json", "--precision", "fp32")
        printed = saan("train", posts, "-o", output, *fixed, *options, code=code)
        return printed if code else output

    return run


@pytest.fixture(scope="session")
def model(train):
    return train(labelled_rows(80))


@pytest.fixture
def score(model, tmp_path):
    """Scores rows or a file with the tiny model, and returns the output's rows or the error message."""

    def run(rows, *options, name="posts.parquet", code=0):
        posts = rows if isinstance(rows, Path | str) else write(tmp_path / name, rows)
        output = tmp_path / "out.parquet"
        printed = saan("score", posts, "-o", output, "--model", model, "--max-failed", 1, *options, code=code)
        return printed if code else read(output)

    return run


@pytest.fixture
def evaluate(tmp_path):
    def run(model, rows, *options):
        posts = write(tmp_path / "test.parquet", rows) if isinstance(rows, list) else rows
        saan(
            "evaluate",
            posts,
            *(["--model", model] if model else []),
            "--json",
            tmp_path / "figures.json",
            *options,
        )
        return json.loads((tmp_path / "figures.json").read_text())

    return run


@pytest.fixture
def serve():
    """Starts a server on loopback with this handler, and returns its URL."""
    servers = []

    def start(handler):
        servers.append(ThreadingHTTPServer(("127.0.0.1", 0), handler))
        threading.Thread(target=servers[-1].serve_forever, args=(0.02,), daemon=True).start()
        return f"http://127.0.0.1:{servers[-1].server_port}"

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture
def visit(browser, tmp_path):
    with visits(browser, tmp_path) as function:
        yield function


@pytest.fixture(scope="session")
def long_page(model, tmp_path_factory):
    """Fifty queued stories, of which the even are labelled fake and every fifth is an audit, and ten more."""
    chosen = {
        "review_reason": [None if n >= 50 else "uncertain" if n % 5 else "audit" for n in range(60)],
        "predicted_label": ["fake", "real"] * 30,
    }
    return page_of(
        scan_of(numbered_posts(60), tmp_path_factory.mktemp("long") / "p.parquet", model, **chosen)
    )
