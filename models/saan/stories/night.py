"""A run's stories in the light of a history: their ids, and the pictures that return."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from saan.config import Backbone
from saan.stories.clustering import LONG_AGO, Stories, find_stories
from saan.stories.contents import Contents, least_by_label
from saan.stories.history import Segment
from saan.stories.recall import MOST_STORIES_OF_A_PICTURE, Recalled, Use, recall
from saan.stories.wordings import ONE_TOPIC, meaning_similarity

# In place of a part, for a use by one of this run's own posts.
TONIGHT = ""


@dataclass(frozen=True)
class Past:
    # The time of posts that have none.
    now: float
    # The picture tower of tonight's embeddings.
    clip: Backbone | None = None
    segments: Sequence[Segment] = ()
    # Those that tonight's rows replace. They keep a story's id, and count for nothing else.
    replaced: Sequence[Segment] = ()


class Night:
    """Posts go by their numbers. `groups` has each one's repost group, and `times` its time in seconds."""

    def __init__(self, contents: Contents, groups: np.ndarray, times: np.ndarray, past: Past) -> None:
        self.contents, self.groups, self.times, self._past = contents, groups, times, past
        self.stories: Stories = find_stories(contents, groups, times)
        self._images = contents.image_of[contents.showing_pictures]
        self._recalled = recall(past.segments, contents, self.stories, past.clip)
        ids = least_by_label(self.stories.story_of, groups)
        for recalled in (self._recalled, recall(past.replaced, contents, self.stories, past.clip)):
            for story, earlier in self._continued(recalled).items():
                ids[story] = int(earlier, 16)
        # For each post.
        self.ids = ids[self.stories.story_of]

    @cached_property
    def wording_counts(self) -> np.ndarray:
        """By a story's number, how many different wordings it has tonight."""
        wording_of = self.contents.wording_of
        worded = np.unique(np.stack([self.stories.story_of, wording_of], 1)[wording_of >= 0], axis=0)
        return np.bincount(worded[:, 0], minlength=len(self.stories.centre_of))

    def story(self, post: int) -> str:
        return f"{self.ids[post]:016x}"

    def wording(self, post: int) -> np.ndarray | None:
        """[1, channels]"""
        rows = self.contents.wording_of[post : post + 1]
        return self.contents.wordings[rows] if rows[0] >= 0 else None

    def past_uses(self, post: int) -> list[Use | None]:
        """For each of its pictures, that picture's use in the post's own story on an earlier night."""
        start, stop = self.contents.showing_posts.searchsorted([post, post + 1])
        return [
            self._recalled.uses.get(image, {}).get(self.story(post)) for image in self._images[start:stop]
        ]

    def past_centres(self, post: int) -> list[bytes]:
        """The mean wordings that its story had on earlier nights."""
        by_words = self._recalled.by_words.get(self.stories.story_of[post])
        found = [by_words, *self.past_uses(post)]
        return [past.centre for past in found if past and past.centre and past.story == self.story(post)]

    def past_wordings(self) -> Iterator[tuple[str, str]]:
        """The story and the key of each earlier wording of tonight's stories."""
        tonight = pa.array((f"{story:016x}" for story in np.unique(self.ids)), pa.string())
        for segment in self._past.segments:
            for table in segment.posts(["story", "wording_key"]):
                distinct = table.drop_null().group_by(["story", "wording_key"]).aggregate([])
                for row in distinct.filter(pc.is_in(distinct["story"], tonight)).to_pylist():
                    yield row["story"], f"{row['wording_key']:016x}"

    def earlier_uses(self) -> Iterator[tuple[int, Use]]:
        """Each post that makes a claim with a picture that another story showed long ago."""
        posts, is_worded = self.contents.showing_posts, self.contents.wording_of >= 0
        first_seen = np.full(len(self.contents.image_of), np.inf)
        np.minimum.at(first_seen, self._images, self.times[posts])
        for image, uses in self._recalled.uses.items():
            first_seen[image] = min(first_seen[image], *(use.first for use in uses.values()))
        is_late = is_worded[posts] & (self.times[posts] - first_seen[self._images] >= LONG_AGO)
        uses_of = self._all_uses(np.unique(self._images[is_late]))
        for post, image in zip(posts[is_late].tolist(), self._images[is_late].tolist(), strict=True):
            first = min(uses_of[image].values(), key=lambda use: use.first)
            if first.story != self.story(post) and len(uses_of[image]) <= MOST_STORIES_OF_A_PICTURE:
                yield post, first

    def _all_uses(self, images: np.ndarray) -> dict[int, dict[str, Use]]:
        """With tonight's, whose `row` is a post's number, and which have no `part` yet."""
        known = Recalled(uses={image: dict(self._recalled.uses.get(image, {})) for image in images.tolist()})
        is_wanted = np.isin(self._images, images)
        for post, image in zip(
            self.contents.showing_posts[is_wanted].tolist(), self._images[is_wanted].tolist(), strict=True
        ):
            time = float(self.times[post])
            known.add_use(image, Use(self.story(post), time, time, None, TONIGHT, post, None))
        return known.uses

    def _continued(self, recalled: Recalled) -> dict[int, str]:
        """The past id of each of tonight's stories that has one. A picture goes before words."""
        continued = {story: found.story for story, found in recalled.by_words.items()}
        is_known = np.isin(self._images, list(recalled.uses)) & ~self.stories.is_stock
        posts = self.contents.showing_posts[is_known]
        showings = np.stack([self.stories.story_of[posts], self._images[is_known]], 1)
        pairs, firsts, counts = np.unique(showings, axis=0, return_index=True, return_counts=True)
        for place in np.argsort(counts, kind="stable"):
            story, image = pairs[place].tolist()
            uses = recalled.uses[image]
            fitting = [use for use in uses.values() if self._carries_on(use, story, posts[firsts[place]])]
            if fitting and len(uses) <= MOST_STORIES_OF_A_PICTURE:
                continued[story] = max(
                    fitting, key=lambda use: (use.story == continued.get(story), use.last)
                ).story
        return continued

    def _carries_on(self, use: Use, story: int, post: int) -> bool:
        centre = self.stories.centre_of[story : story + 1]
        if centre[0] < 0:
            return True
        is_recent = self.times[post] - use.last < LONG_AGO
        return is_recent and (use.centre is None or _are_one_topic(self.stories.centres[centre], use.centre))


def _are_one_topic(vector: np.ndarray, other: bytes) -> bool:
    return meaning_similarity(vector, np.frombuffer(other, np.int8)[None]).item() >= ONE_TOPIC
