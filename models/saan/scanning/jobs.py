"""The rows that need scores, and what a runner must do with them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

from saan.content.text import clean_text
from saan.errors import RowError
from saan.inference.model import Model
from saan.inference.options import ScoreOptions
from saan.queueing.results import Result
from saan.reading.posts import Post
from saan.reading.reader import PostFile

ONLY_LINKS = "post has nothing but links or user names"


@dataclass(frozen=True)
class Job:
    """Rows of one input that still need scores."""

    number: int
    file: PostFile
    rows: Sequence[range]

    def posts(self) -> Iterator[tuple[int, int, Post]]:
        for row, post in self.file.posts_at(self.rows):
            yield self.number, row, for_scoring(post)


def for_scoring(post: Post) -> Post:
    """A bare link is a normal part of a feed, so it is told apart from a row that lost its content."""
    if post.pictures or post.error or not (post.text or "").strip() or clean_text(post.text):
        return post
    return replace(post, error=RowError(ONLY_LINKS))


@dataclass
class Usage:
    """What the scoring ran on, and the seconds that each stage took."""

    device: str = "none"
    precision: str = "none"
    seconds: dict[str, float] = field(default_factory=dict)


class JobRunner(Protocol):
    name: str
    usage: Usage

    def run(
        self,
        model: Model,
        options: ScoreOptions,
        jobs: Sequence[Job],
        on_unreadable: Callable[[int, str], None],
    ) -> Iterator[list[Result]]:
        """Results in any order. `on_unreadable` gets the number of a file that breaks off, and why."""
