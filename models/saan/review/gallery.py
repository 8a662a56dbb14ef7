"""A page's pictures: copies that are large enough to judge, and few and small enough to open quickly."""

import base64
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from math import ceil, isqrt, sqrt

from more_itertools import chunked, map_reduce
from PIL import Image

from saan.content.keys import picture_key
from saan.content.pictures.access import PictureAccess
from saan.content.pictures.decoding import as_jpeg, decode_picture, read_header
from saan.errors import SaanError
from saan.reading.originals import ScoredInput
from saan.review.scan import Group, Origin, ScoredPost

_PAGE_PIXELS = 240_000_000
_LEAST_PIXELS, _MOST_PIXELS = 400 * 300, 1400 * 1050
# Of the pixels that a queued group's picture gets.
_SHARE_OF_OTHERS = 0.4
# Past this many pictures, a repost's near copy is shown as its group's picture.
_MOST_WITH_NEAR_COPIES = 1200
_PROBLEMS_NAMED = 3
_JPEG_QUALITY, _JPEG_BYTES_A_PIXEL = 75, 0.16
# `decode_picture` squeezes a picture that is longer than this many times its short side.
_LONGEST_RATIO = 4


@dataclass(frozen=True)
class PagePicture:
    width: int
    height: int
    data: str


@dataclass
class _Wanted:
    share: float
    # A row that has it in each input, since some of the inputs may be gone.
    rows: dict[Origin, int] = field(default_factory=dict)


@dataclass
class Gallery:
    """Pictures go by their originals' hashes. What cannot be found is left out, with a line in `notes`."""

    access: PictureAccess
    notes: list[str]
    copies: dict[str, PagePicture] = field(default_factory=dict)
    originals: dict[str, bytes] = field(default_factory=dict)

    def add_groups(self, groups: Sequence[Group], originals_kept: Collection[str | None]) -> None:
        wanted = _wanted_pictures(groups)
        full_size = min(
            _PAGE_PIXELS / max(sum(picture.share for picture in wanted.values()), 1), _MOST_PIXELS
        )
        pixels = {name: max(full_size * picture.share, _LEAST_PIXELS) for name, picture in wanted.items()}
        with ThreadPoolExecutor() as pool:
            for chunk in map(dict, chunked(self._find(wanted), 8)):
                copies = pool.map(shrunk, chunk.values(), [pixels[name] for name in chunk])
                self.copies.update(zip(chunk, copies, strict=True))
                self.originals |= {name: data for name, data in chunk.items() if name in originals_kept}

    def add_known(self, picture: bytes) -> str:
        name = picture_key(picture).hex()
        if name not in self.copies:
            self.copies[name] = shrunk(picture, _MOST_PIXELS)
        return name

    def stand_in(self, post: ScoredPost, group: Group) -> str | None:
        """The group's picture, where that is shown for the post's own near copy of it."""
        lead = group.posts[0]
        if _is_near_copy(post, lead) and post.pictures[0] not in self.copies:
            return lead.pictures[0] if lead.pictures[0] in self.copies else None
        return None

    def _find(self, wanted: Mapping[str, _Wanted]) -> Iterable[tuple[str, bytes]]:
        by_origin = defaultdict[Origin, dict[str, int]](dict)
        for name, picture in wanted.items():
            for origin, row in picture.rows.items():
                by_origin[origin][name] = row
        left, problems = set(wanted), dict[str, str]()
        for origin, rows in by_origin.items():
            names_at = map_reduce(left & set(rows), rows.__getitem__)
            try:
                for row, pictures in _scored_input(origin).pictures_at(names_at, self.access):
                    problems |= dict.fromkeys(names_at[row], pictures.problem.reason)
                    for name in pictures.found.keys() & names_at[row]:
                        left.remove(name)
                        yield name, pictures.found[name]
            except SaanError as error:
                problems |= dict.fromkeys(rows, str(error).removesuffix("."))
        for problem, count in Counter(problems[name] for name in left).most_common(_PROBLEMS_NAMED):
            self.notes.append(f"Pictures are not shown ({count:,} of {len(wanted):,}): {problem}.")


def shrunk(data: bytes, most_pixels: float) -> PagePicture:
    """The picture in its own shape, never enlarged. A JPEG that is small enough stays as it is."""
    if header := read_header(data):
        short, long, is_jpeg = header
    else:
        (short, long), is_jpeg = sorted(decode_picture(data, isqrt(int(most_pixels))).size), False
    scale = min(sqrt(most_pixels / (short * long)), 1)
    short, long = ceil(short * scale), ceil(long * scale)
    picture = decode_picture(data, max(short, ceil(long / _LONGEST_RATIO)))
    size = (long, short) if picture.width > picture.height else (short, long)
    if not is_jpeg or len(data) > most_pixels * _JPEG_BYTES_A_PIXEL:
        data = as_jpeg(picture.resize(size, Image.Resampling.BICUBIC), _JPEG_QUALITY)
    return PagePicture(*size, "data:image/jpeg;base64," + base64.b64encode(data).decode())


def _wanted_pictures(groups: Sequence[Group]) -> dict[str, _Wanted]:
    wanted, needed = dict[str, _Wanted](), set[str]()
    for group in groups:
        for post in group.posts:
            is_near_copy = _is_near_copy(post, group.posts[0])
            share = 1 if post.scores.review_reason and not is_near_copy else _SHARE_OF_OTHERS
            for name in post.pictures:
                picture = wanted.setdefault(name, _Wanted(share))
                picture.share = max(picture.share, share)
                picture.rows.setdefault(post.origin, post.row)
            needed.update(() if is_near_copy else post.pictures)
    near_copies = [name for name in wanted if name not in needed]
    for name in near_copies[max(_MOST_WITH_NEAR_COPIES - len(needed), 0) :]:
        del wanted[name]
    return wanted


def _is_near_copy(post: ScoredPost, lead: ScoredPost) -> bool:
    return len(post.pictures) == len(lead.pictures) == 1 and post.pictures != lead.pictures


def _scored_input(origin: Origin) -> ScoredInput:
    source = origin.source
    return ScoredInput(source.location, source.columns, origin.provenance.image_root, origin.scored.parent)
