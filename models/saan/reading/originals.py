"""Finding a post's pictures again in the input that it was scored in."""

from collections.abc import Collection, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

from more_itertools import chunked, consecutive_groups

from saan.content.keys import picture_key
from saan.content.pictures.access import PictureAccess
from saan.content.pictures.sources import load_picture
from saan.errors import RowError, SaanError
from saan.limits import MAX_PICTURES
from saan.reading.columns import Columns
from saan.reading.files import STANDARD_STREAM, find_files
from saan.reading.posts import Post
from saan.reading.reader import PostFile
from saan.uris import is_uri

_POSTS_LOADED_AT_ONCE = 8


@dataclass(frozen=True)
class PicturesOfRow:
    """What a row holds today, by hash, and why a picture that it once held is not among them."""

    found: Mapping[str, bytes]
    problem: RowError


@dataclass(frozen=True)
class ScoredInput:
    """An input as it was scored. If it has moved, it is looked for in the folder `beside`."""

    location: str
    columns: Columns
    image_root: str | None
    beside: Path

    def pictures_at(
        self, rows: Collection[int], access: PictureAccess
    ) -> Iterator[tuple[int, PicturesOfRow]]:
        """Each of these rows once. Raises SaanError if the input cannot be read."""
        if not rows:
            return
        if self.location == STANDARD_STREAM:
            raise SaanError("The posts came through a pipe, so their pictures cannot be found again.")
        access = replace(access, root=access.root or self.image_root)
        columns = replace(self.columns, id="none", text="none", reach="none", time="none", link="none")
        file = PostFile(find_files([self._present_location()])[0], columns, limit=max(rows) + 1)
        spans = [range(span[0], span[-1] + 1) for span in map(list, consecutive_groups(sorted(rows)))]
        left = set(rows)
        with ThreadPoolExecutor(_POSTS_LOADED_AT_ONCE) as pool:
            for chunk in chunked(file.posts_at(spans), _POSTS_LOADED_AT_ONCE):
                left.difference_update(row for row, _ in chunk)
                yield from pool.map(lambda pair: (pair[0], self._load(pair[1], access)), chunk)
        yield from ((row, self._load(Post(), access)) for row in sorted(left))

    def _present_location(self) -> str:
        moved = self.beside / Path(self.location).name
        is_gone = not is_uri(self.location) and not Path(self.location).exists()
        return str(moved) if is_gone and moved.exists() else self.location

    def _load(self, post: Post, access: PictureAccess) -> PicturesOfRow:
        found, problem = {}, RowError("post's picture is no longer at its row", self.location)
        for source in post.pictures[:MAX_PICTURES]:
            try:
                data = load_picture(source, post.base, access)
                found[picture_key(data).hex()] = data
            except RowError as error:
                problem = error.detached()
        return PicturesOfRow(found, problem)
