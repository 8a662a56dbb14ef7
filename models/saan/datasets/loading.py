"""Loading a named dataset, from a copy or by download."""

import csv
import hashlib
import json
import os
import shutil
import sys
import tempfile
import zipfile
from dataclasses import dataclass
from pathlib import Path

import filelock
from more_itertools import one

from saan.choices import Language
from saan.content.pictures.decoding import decode_picture
from saan.datasets import published, weibo
from saan.datasets.catalogue import DATASETS, UPSTREAM, DatasetSpec, Splits
from saan.errors import RowError, SaanError
from saan.locations import cache_dir
from saan.reading.labelled import LabelledPosts


@dataclass(frozen=True)
class Dataset:
    name: str
    language: Language
    train: LabelledPosts
    test: LabelledPosts
    is_whole: bool
    published: published.Published


def load_dataset(name: str, data_dir: Path | None = None, limit: int | None = None) -> Dataset:
    source = DATASETS[name]
    if data_dir is None and not source.downloads:
        raise SaanError(f"The {name} dataset cannot be downloaded automatically. {weibo.WHERE_TO_GET_IT}")
    train, test = (posts[:limit] for posts in _read(source, data_dir or _download(name, source)))
    return Dataset(
        name,
        source.language,
        LabelledPosts(f"{name} (training set)", len(train), lambda: train),
        LabelledPosts(f"{name} (test set)", len(test), lambda: test),
        is_whole=len(train) >= source.whole[0] and len(test) >= source.whole[1],
        published=source.published,
    )


def _read(source: DatasetSpec, root: Path) -> Splits:
    try:
        return source.read(root)
    except (KeyError, UnicodeError, csv.Error) as error:
        raise SaanError(f"The tables in {root} are not in this dataset's layout ({error!r}).") from error


def _download(name: str, source: DatasetSpec) -> Path:
    folder = cache_dir() / "datasets" / name
    folder.parent.mkdir(parents=True, exist_ok=True)
    with filelock.FileLock(f"{folder}.lock"):
        if folder.is_dir():
            return folder
        upstream = os.environ.get("SAAN_TWITTER_URL", UPSTREAM)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            try:
                root = _fetch_all(upstream, source, Path(scratch))
                _verify(_read(source, root), source.digest)
            except (OSError, ValueError, zipfile.BadZipFile, RowError) as error:
                raise SaanError(
                    f"Cannot download {name} from {upstream}: {error}. "
                    "If you have a copy, name it with --data-dir."
                ) from error
            root.rename(folder)
    return folder


def _fetch_all(upstream: str, source: DatasetSpec, scratch: Path) -> Path:
    import pooch

    root = scratch / "corpus"
    for number, (url_path, target) in enumerate(source.downloads.items()):
        file = scratch / f"download-{number}"
        pooch.HTTPDownloader(progressbar=sys.stderr.isatty())(f"{upstream}/{url_path}", str(file), None)
        if target == ".":  # Its one top folder is named after the commit.
            shutil.unpack_archive(file, scratch / "repository", "zip")
            one((scratch / "repository").iterdir()).rename(root)
        elif url_path.endswith(".zip"):
            shutil.unpack_archive(file, root / target, "zip")
        else:
            (root / target).parent.mkdir(parents=True, exist_ok=True)
            file.replace(root / target)
    return root


def _verify(splits: Splits, digest: str) -> None:
    """Checks the content and not the archives, whose bytes change with the server that packs them."""
    if content_digest(splits) != digest:
        raise ValueError("its posts are not the expected ones")
    for picture in {str(post.pictures[0]) for posts in splits for post in posts}:
        decode_picture(Path(picture).read_bytes(), 8)


def content_digest(splits: Splits) -> str:
    rows = [[[post.id, post.text, post.label, post.event] for post in posts] for posts in splits]
    return hashlib.sha256(json.dumps(rows).encode()).hexdigest()
