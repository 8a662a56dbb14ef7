"""A page's pictures: copies that are large enough to judge, and few and small enough to open quickly."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice

from joblib import Parallel, delayed
from more_itertools import interleave_longest, map_reduce, partition, unique_everseen

from saan.content.keys import picture_key
from saan.content.pictures.access import PictureAccess
from saan.content.video.containers import has_frames
from saan.content.video.frames import frames_of
from saan.errors import RowError, SaanError
from saan.reading.originals import ScoredInput
from saan.review.copies import FRAMES_SHOWN, PagePicture, frames_shown, shrunk
from saan.review.scored_posts import Origin, ScoredPost
from saan.review.stories import Group, Story

_PAGE_PIXELS = 240_000_000
_LEAST_PIXELS, _MOST_PIXELS = 400 * 300, 1400 * 1050
# Of the pixels that the first picture of a queued story gets.
_SHARE_OF_OTHERS = 0.4
# A video's frames together get the pixels of this many pictures.
_PICTURES_FOR_A_VIDEO = 3
# Past this many pictures, a repost's near copy is shown as its group's picture.
_MOST_WITH_NEAR_COPIES = 1200
# Past this many, a story's further wordings go without theirs.
_MOST_PICTURES = 3000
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

    def add_stories(self, stories: Sequence[Story], originals_kept: Collection[str | None]) -> None:
        with_room = _pictures_with_room(stories)
        wanted = {name: picture for name, picture in _wanted_pictures(stories).items() if name in with_room}
        leads = (group.posts[0] for story in stories for group in story.groups)
        if lacking := sum(not with_room.issuperset(post.pictures) for post in leads):
            self.notes.append(f"There is no room for the pictures of {lacking:,} wordings. Lower --stories.")
        full_size = min(
            _PAGE_PIXELS / max(sum(picture.share for picture in wanted.values()), 1), _MOST_PIXELS
        )

        def copied(name: str, data: bytes) -> dict[str, PagePicture]:
            pixels = max(full_size * wanted[name].share, _LEAST_PIXELS)
            if has_frames(data):
                return self._copied_frames(name, data, pixels, wanted[name].moments)
            return {name: shrunk(data, pixels)}

        def found() -> Iterator[tuple[str, bytes]]:
            for name, data in self._find(wanted):
                if name in originals_kept:
                    self.originals[name] = data
                yield name, data

        # It reads only a few pictures ahead, and waits for no batch to end.
        side_by_side = Parallel(-1, backend="threading", return_as="generator")
        for copies in side_by_side(delayed(copied)(name, data) for name, data in found()):
            self.copies |= copies

    def add_known(self, picture: bytes) -> str:
        name = picture_key(picture).hex()
        if name not in self.copies:
            self.copies[name] = shrunk(picture, _MOST_PIXELS)
        return name

    def still(self, name: str | None, seconds: float | None) -> str | None:
        """A picture's own name, or that of a video's frame."""
        return name if seconds is None else self.videos.get(name or "", {}).get(seconds)

    def cover(self, name: str) -> PagePicture | None:
        """A picture's copy, or that of a video's first frame."""
        return self.copies.get(next(iter(self.videos.get(name, {}).values()), name))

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
        by_input = defaultdict[ScoredInput, dict[str, int]](dict)
        for name, picture in wanted.items():
            for origin, row in picture.rows.items():
                by_input[_scored_input(origin, row)][name] = row
        left, problems = set(wanted), dict[str, str]()
        for source, rows in by_input.items():
            names_at = map_reduce(left & set(rows), rows.__getitem__)
            try:
                for row, pictures in source.pictures_at(names_at, self.access):
                    problems |= dict.fromkeys(names_at[row], pictures.problem.reason)
                    for name in pictures.found.keys() & names_at[row]:
                        left.remove(name)
                        yield name, pictures.found[name]
            except SaanError as error:
                problems |= dict.fromkeys(rows, str(error).removesuffix("."))
        for problem, count in Counter(problems[name] for name in left).most_common(_PROBLEMS_NAMED):
            self.notes.append(f"Pictures are not shown ({count:,} of {len(wanted):,}): {problem}.")


def _wanted_pictures(stories: Sequence[Story]) -> dict[str, _Wanted]:
    wanted = dict[str, _Wanted]()
    for story in stories:
        for post in story.posts:
            share = 1 if post is story.lead and post.reasons else _SHARE_OF_OTHERS
            for name in post.pictures:
                picture = wanted.setdefault(name, _Wanted(share))
                picture.share = max(picture.share, share)
                picture.rows.setdefault(post.origin, post.row)
                picture.moments.update(seconds for video, seconds in post.moments if video == name)
    return wanted


def _pictures_with_room(stories: Sequence[Story]) -> set[str]:
    """Those of every story's lead, then those of other wordings from each story in turn, then near copies."""
    kept = {name for story in stories for name in story.lead.pictures}

    def fill(names: Iterable[str], most: int) -> None:
        kept.update(islice((name for name in names if name not in kept), max(most - len(kept), 0)))

    def of_wordings(story: Story) -> Iterable[str]:
        return unique_everseen(
            name
            for group in story.groups
            for post in group.posts
            if not _is_near_copy(post, group.posts[0])
            for name in post.pictures
        )

    queued_first = partition(lambda story: not story.reasons, stories)
    for some in queued_first:
        fill(interleave_longest(*map(of_wordings, some)), _MOST_PICTURES)
    fill(
        (name for story in stories for post in story.posts for name in post.pictures), _MOST_WITH_NEAR_COPIES
    )
    return kept


def _is_near_copy(post: ScoredPost, lead: ScoredPost) -> bool:
    return len(post.pictures) == len(lead.pictures) == 1 and post.pictures != lead.pictures


def _scored_input(origin: Origin, row: int) -> ScoredInput:
    source, image_root = origin.source, origin.provenance.scoring_of(row).image_root
    return ScoredInput(source.location, source.columns, image_root, origin.scored.parent)
