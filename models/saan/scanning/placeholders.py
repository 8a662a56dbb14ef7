"""Taking a placeholder away from the first posts that led to it too, before it was known for one."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from saan.content.pictures.redirects import Redirects
from saan.queueing.results import Result
from saan.reading.posts import Post

# A post, after its file's number and its row.
Numbered = tuple[int, int, Post]

# A crash loses the results that wait.
_MOST_WAITING = 5000


def without_placeholders(
    score: Callable[[Iterable[Numbered]], Iterator[list[Result]]],
    posts: Iterable[Numbered],
    redirects: Redirects,
) -> Iterator[list[Result]]:
    """The result of a post with a redirected picture waits, and is made anew if that was a placeholder."""
    under_way: dict[tuple[int, int], Post] = {}
    waiting = deque[tuple[Result, Post]]()
    misled: list[Numbered] = []

    def remembered() -> Iterator[Numbered]:
        for file, row, post in posts:
            under_way[file, row] = post
            yield file, row, post

    def released(most_left: int) -> Iterator[Result]:
        while len(waiting) > most_left:
            result, post = waiting.popleft()
            if (mended := _mended(post, redirects)) == post:
                yield result
            else:
                misled.append((result.file, result.row, mended))

    for results in score(remembered()):
        ready = []
        for result in results:
            post = under_way.pop((result.file, result.row))
            if result.pictures_read and any(
                isinstance(url, str) and url in redirects for url in post.pictures
            ):
                waiting.append((result, post))
            else:
                ready.append(result)
        yield [*ready, *released(_MOST_WAITING)]
    yield list(released(0))
    if misled:
        yield from score(misled)


def _mended(post: Post, redirects: Redirects) -> Post:
    pictures = ((isinstance(source, str) and redirects.problem(source)) or source for source in post.pictures)
    return replace(post, pictures=tuple(pictures))
