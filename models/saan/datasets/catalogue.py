"""The one list of named datasets. The command line shows it, so it imports nothing heavy."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from saan.choices import Language
from saan.datasets import published, twitter, weibo
from saan.reading.posts import Post

UPSTREAM = "https://github.com/MKLab-ITI/image-verification-corpus"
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
class DatasetSpec:
    read: Callable[[Path], Splits]
    language: Language
    published: published.Published
    # The fewest training and test posts that a whole copy has.
    whole: tuple[int, int]
    downloads: dict[str, str]
    digest: str = ""


DATASETS = {
    "twitter": DatasetSpec(
        twitter.read_2015, "en", published.TWITTER_2015, (11_833, 1_932), _FILES_2015, _DIGEST_2015
    ),
    "twitter-2016": DatasetSpec(
        twitter.read_2016, "en", published.TWITTER_2016, (13_765, 1_110), _FILES_2016, _DIGEST_2016
    ),
    # The paper has 6,154 and 1,699. Copies differ a little in which pictures they hold.
    "weibo": DatasetSpec(weibo.read, "zh", published.WEIBO, (5_500, 1_500), {}),
}
