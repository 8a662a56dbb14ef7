"""Adding up a scan and its reviews: by night, in all, and as the samples that the audits were drawn from."""

from collections import Counter, defaultdict
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from saan.review.scan import Scan
from saan.review.scored_posts import ScoredPost
from saan.review.stats.missed import Sample
from saan.review.stats.nights import Counts, nights_of
from saan.review.stats.queues import Passing, queues_of
from saan.review.stats.reviews import Reviews

_ALL = "all"


class Tally:
    """`add_fake` is to be given each post that the reviews label fake."""

    def __init__(self, scan: Scan, reviews: Reviews) -> None:
        self._reviews, self._night_of = reviews, nights_of(scan)
        self.nights = {night: Counts() for night in sorted(set(self._night_of.values()))}
        self.totals = Counts(reviews=len(reviews.all))
        self.matched_stories: set[str] = set()
        self.passings: dict[str, Passing] = {}
        # By run and story, the fake posts that the run passed over.
        self._passed_fakes = Counter[tuple[str, str]]()
        self._fake_stories: set[str] = set()
        self._first_found: dict[str, str] = {}
        for review in sorted(reviews.all, key=lambda review: self._night_of[review.origin]):
            self.nights[self._night_of[review.origin]].reviews += 1
            if review.outcome == "fake":
                self._first_found.setdefault(review.story, self._night_of[review.origin])
        self._add_queues(scan)

    def add_fake(self, post: ScoredPost) -> None:
        night = self._night_of[post.origin]
        for counts in (self.totals, self.nights[night]):
            counts.fake_posts += 1
            if post.reach is not None:
                counts.fake_reach = (counts.fake_reach or 0) + post.reach
        if post.story not in self._fake_stories:
            self._fake_stories.add(post.story)
            self.totals.fake_stories += 1
            self.nights[self._first_found.get(post.story, night)].fake_stories += 1
        if post.scores.audit_chance is not None or not self.passings[post.origin.run].has_chances:
            self._passed_fakes[post.origin.run, post.story] += 1

    def samples(self) -> Iterator[Sample]:
        """Stories that were certain of an audit are a sample apart, since they stand for no small ones."""
        firm = (review for review in self._reviews.all if review.outcome != "unsure")
        decided = {(run, review.story) for review in firm for run in review.runs}
        for run, passing in self.passings.items():
            samples = defaultdict[bool, Sample](Sample)
            for story, count in passing.stories.items():
                samples[story.chance == 1].stories[story] = count
            for name, story in (passing.named | passing.audits).items():
                sample, fake_posts = samples[story.chance == 1], self._passed_fakes[run, name]
                if name in passing.audits and (run, name) in decided:
                    sample.audits.append((story, fake_posts))
                else:
                    sample.found_otherwise += fake_posts
                    sample.undecided_audits += name in passing.audits
            yield from samples.values()

    def _add_queues(self, scan: Scan) -> None:
        # For each night and for all, the hashes of its stories' names, which take less room than the names.
        hashes, queued = defaultdict[str, list[np.ndarray]](list), defaultdict[str, set[str]](set)
        counts = self.nights | {_ALL: self.totals}
        nights = pa.array([self._night_of[origin] for origin in scan.origins])
        for run, stories, passing in queues_of(scan, self._reviews.marked_stories):
            self.passings[run] = passing
            self.matched_stories.update(stories.filter(pc.field("matched") > 0)["story"].to_pylist())
            night_of = nights.take(stories["input"])
            for night in pc.unique(night_of).to_pylist():
                some = stories.filter(pc.equal(night_of, night))
                hashed = np.fromiter(map(hash, some["story"].to_pylist()), np.int64)
                for key in (night, _ALL):
                    hashes[key].append(hashed)
                    queued[key].update(some["story"].filter(some["is_queued"]).to_pylist())
                    counts[key].posts += pc.sum(some["posts"]).as_py()
                    counts[key].matched_posts += pc.sum(some["matched"]).as_py()
        for key, found in hashes.items():
            counts[key].stories = len(np.unique(np.concatenate(found)))
            counts[key].queued = len(queued[key])
            counts[key].waiting = len(queued[key] - self._reviews.marked_stories)
