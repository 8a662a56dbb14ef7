"""The named datasets."""

import csv
import hashlib
import json
import os
import shutil
import sys
import tempfile
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import filelock
import pooch
from more_itertools import one

from saan.config import Language
from saan.data import twitter, weibo
from saan.data.labelled import LabelledPosts
from saan.data.pictures import decode_picture
from saan.data.posts import Post
from saan.errors import RowError, SaanError
from saan.locations import cache_dir

_UPSTREAM = "https://github.com/MKLab-ITI/image-verification-corpus"
_AT_2016 = "raw/5a3d0c6b2fb491dbcaea0e6ddba4dca0997e9ad5"
# Where each download goes. The first is an archive of the whole repository.
_FILES_2015 = {"archive/fe6b416a9ec8fd1a0b19cc20f3379d8ad9a1433e.zip": "."}
_FILES_2016 = _FILES_2015 | {
    f"{_AT_2016}/{twitter.TEST_2016_TABLE}": twitter.TEST_2016_TABLE,
    f"{_AT_2016}/mediaeval2016/testset/Mediaeval2016_TestSet_Images.zip": "mediaeval2016/testset/images",
}
_DIGEST_2015 = "dbdcb78639b57ae2278fb6a775ab773dd942d0e800f521d57271a9efcb14ff5e"
_DIGEST_2016 = "1dd0e60771d1d5f85e4cf9e9f7e3e09bf576c54a0a2b4792fa81988514166243"

Splits = tuple[list[Post], list[Post]]


@dataclass(frozen=True)
class _Source:
    read: Callable[[Path], Splits]
    language: Language
    # The fewest training and test posts that a whole copy has.
    whole: tuple[int, int]
    downloads: dict[str, str]
    digest: str = ""


_SOURCES = {
    "twitter": _Source(twitter.read_2015, "en", (11_833, 1_932), _FILES_2015, _DIGEST_2015),
    "twitter-2016": _Source(twitter.read_2016, "en", (13_765, 1_110), _FILES_2016, _DIGEST_2016),
    # The paper has 6,154 and 1,699. Copies differ a little in which pictures they hold.
    "weibo": _Source(weibo.read, "zh", (5_500, 1_500), {}),
}


@dataclass(frozen=True)
class Dataset:
    name: str
    language: Language
    train: LabelledPosts
    test: LabelledPosts
    is_whole: bool


def load_dataset(name: str, data_dir: Path | None = None, limit: int | None = None) -> Dataset:
    source = _SOURCES[name]
    if data_dir is None and not source.downloads:
        raise SaanError(f"The {name} dataset cannot be downloaded automatically. {weibo.WHERE_TO_GET_IT}")
    train, test = (posts[:limit] for posts in _read(source, data_dir or _download(name, source)))
    return Dataset(
        name,
        source.language,
        LabelledPosts(f"{name} (training set)", len(train), lambda: train),
        LabelledPosts(f"{name} (test set)", len(test), lambda: test),
        is_whole=len(train) >= source.whole[0] and len(test) >= source.whole[1],
    )


def _read(source: _Source, root: Path) -> Splits:
    try:
        return source.read(root)
    except (KeyError, UnicodeError, csv.Error) as error:
        raise SaanError(f"The tables in {root} are not in this dataset's layout ({error!r}).") from error


def _download(name: str, source: _Source) -> Path:
    folder = cache_dir() / "datasets" / name
    folder.parent.mkdir(parents=True, exist_ok=True)
    with filelock.FileLock(f"{folder}.lock"):
        if folder.is_dir():
            return folder
        upstream = os.environ.get("SAAN_TWITTER_URL", _UPSTREAM)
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


def _fetch_all(upstream: str, source: _Source, scratch: Path) -> Path:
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
    for picture in {post.picture for posts in splits for post in posts}:
        decode_picture(Path(picture).read_bytes(), 8)


def content_digest(splits: Splits) -> str:
    rows = [[[post.id, post.text, post.label, post.event] for post in posts] for posts in splits]
    return hashlib.sha256(json.dumps(rows).encode()).hexdigest()
