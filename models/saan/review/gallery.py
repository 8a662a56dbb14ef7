"""A page's pictures: copies that are large enough to judge, and few and small enough to open quickly."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from more_itertools import chunked, map_reduce

from saan.content.keys import picture_key
from saan.content.pictures.access import PictureAccess
from saan.content.video.containers import has_frames
from saan.content.video.frames import frames_of
from saan.errors import RowError, SaanError
from saan.reading.originals import ScoredInput
from saan.review.copies import FRAMES_SHOWN, PagePicture, frames_shown, shrunk
from saan.review.scan import Group, Origin, ScoredPost

_PAGE_PIXELS = 240_000_000
_LEAST_PIXELS, _MOST_PIXELS = 400 * 300, 1400 * 1050
# Of the pixels that a queued group's picture gets.
_SHARE_OF_OTHERS = 0.4
# A video's frames together get the pixels of this many pictures.
_PICTURES_FOR_A_VIDEO = 3
# Past this many pictures, a repost's near copy is shown as its group's picture.
_MOST_WITH_NEAR_COPIES = 1200
_PROBLEMS_NAMED = 3


@dataclass
class _Wanted:
    share: float
    # A row that has it in each input, since some of the inputs may be gone.
    rows: dict[Origin, int] = field(default_factory=dict)
    # Of a video, the times that must be shown.
    moments: set[float] = field(default_factory=set)


@dataclass
class Gallery:
    """Pictures go by their originals' hashes. What cannot be found is left out, with a line in `notes`."""

    access: PictureAccess
    notes: list[str]
    copies: dict[str, PagePicture] = field(default_factory=dict)
    # For each video, the name of each frame among the copies, by its time.
    videos: dict[str, dict[float, str]] = field(default_factory=dict)
    originals: dict[str, bytes] = field(default_factory=dict)

    def add_groups(self, groups: Sequence[Group], originals_kept: Collection[str | None]) -> None:
        wanted = _wanted_pictures(groups)
        full_size = min(
            _PAGE_PIXELS / max(sum(picture.share for picture in wanted.values()), 1), _MOST_PIXELS
        )

        def copied(name: str, data: bytes) -> dict[str, PagePicture]:
            pixels = max(full_size * wanted[name].share, _LEAST_PIXELS)
            if has_frames(data):
                return self._copied_frames(name, data, pixels, wanted[name].moments)
            return {name: shrunk(data, pixels)}

        with ThreadPoolExecutor() as pool:
            for chunk in map(dict, chunked(self._find(wanted), 8)):
                for copies in pool.map(copied, chunk, chunk.values()):
                    self.copies |= copies
                self.originals |= {name: data for name, data in chunk.items() if name in originals_kept}

    def add_known(self, picture: bytes) -> str:
        name = picture_key(picture).hex()
        if name not in self.copies:
            self.copies[name] = shrunk(picture, _MOST_PIXELS)
        return name

    def still(self, name: str | None, seconds: float | None) -> str | None:
        """A picture's own name, or that of a video's frame."""
        return name if seconds is None else self.videos.get(name or "", {}).get(seconds)

    def stand_in(self, post: ScoredPost, group: Group) -> str | None:
        """The group's picture, where that is shown for the post's own near copy of it."""
        lead = group.posts[0]
        if _is_near_copy(post, lead) and post.pictures[0] not in self.copies:
            return lead.pictures[0] if lead.pictures[0] in self.copies else None
        return None

    def _copied_frames(
        self, name: str, video: bytes, pixels: float, moments: Collection[float]
    ) -> dict[str, PagePicture]:
        try:
            frames = frames_shown(frames_of(video), moments)
        except RowError as error:
            self.notes.append(f"A video is not shown: {error}.")
            return {}
        self.videos[name] = {frame.seconds: picture_key(frame.jpeg).hex() for frame in frames}
        pixels = max(pixels * _PICTURES_FOR_A_VIDEO / FRAMES_SHOWN, _LEAST_PIXELS)
        return {self.videos[name][frame.seconds]: shrunk(frame.jpeg, pixels) for frame in frames}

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
                picture.moments.update(seconds for video, seconds in post.moments if video == name)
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
