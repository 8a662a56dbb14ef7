"""The few wordings and pictures of a story that differ most. A stray post should be among them."""

from dataclasses import dataclass

import numpy as np

from saan.content.text import clean_text
from saan.review.gallery import Gallery
from saan.review.stories import Group, Story

_SAMPLES = 4
_MOST_COMPARED = 200
_CHARACTERS_COMPARED = 300


@dataclass(frozen=True)
class _Look:
    trigrams: set[str]
    outlines: list[np.ndarray]


def samples_of(story: Story, gallery: Gallery) -> list[int]:
    """The places of the groups for its card: the lead's, then each time the farthest from those chosen."""
    if len(story.groups) == 1:
        return [0]
    first = story.groups[0]
    looks = {
        place: _look(group, gallery)
        for place, group in enumerate(story.groups[:_MOST_COMPARED])
        if not place or (group.is_waiting == first.is_waiting and _has_its_pictures(group, gallery))
    }
    chosen, distances = [0], dict.fromkeys(list(looks)[1:], np.inf)
    while distances and len(chosen) < _SAMPLES:
        for place, nearest in distances.items():
            distances[place] = min(nearest, _distance(looks[place], looks[chosen[-1]]))
        chosen.append(max(distances, key=distances.__getitem__))
        del distances[chosen[-1]]
    return chosen


def _has_its_pictures(group: Group, gallery: Gallery) -> bool:
    """A page without any pictures still shows several wordings."""
    return not gallery.copies or all(map(gallery.cover, group.posts[0].pictures))


def _look(group: Group, gallery: Gallery) -> _Look:
    post = group.posts[0]
    words = clean_text((post.text or "")[:_CHARACTERS_COMPARED]).casefold()
    copies = filter(None, map(gallery.cover, post.pictures))
    return _Look({words[start : start + 3] for start in range(len(words))}, [copy.outline for copy in copies])


def _distance(new: _Look, shown: _Look) -> float:
    """From 0 to 2: the share of the wording that is new, and how new the newest picture is."""
    of_words = len(new.trigrams - shown.trigrams) / max(len(new.trigrams), len(shown.trigrams), 1)
    likenesses = [max([0, *(float(outline @ other) for other in shown.outlines)]) for outline in new.outlines]
    return of_words + 1 - min(likenesses, default=1)
