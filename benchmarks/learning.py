"""What the starter learns from a team's own feed: from its posts alone, and from reviewers' decisions."""

import random
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import click
import numpy as np
from more_itertools import map_reduce

from commands import print_row
from posts import BenchmarkPosts, labelled
from saan.encoders.features import EncodedPost
from saan.inference.model import Model, load_model
from saan.training.data.examples import Examples, picture_group, select_for_training
from saan.training.data.ordinary import Ordinary
from saan.training.data.small_copies import small_copy
from saan.training.run import TrainingData, adapt_model

FAKE_SHARE, BUDGET, NIGHT = 0.03, 0.05, 500
DECISIONS = (0, 50, 200, 1000)
Posts = list[EncodedPost]


def halves(posts: Posts, draw: random.Random, share: float = 0.5) -> tuple[Posts, Posts]:
    """One post for each picture, divided at random."""
    once = [draw.choice(group) for group in map_reduce(posts, picture_group).values()]
    draw.shuffle(once)
    return once[: int(share * len(once))], once[int(share * len(once)) :]


@dataclass
class Simulation:
    source: BenchmarkPosts
    starter: Model
    # What the starter knew: labelled claims, and ordinary posts.
    claims: Examples
    ordinary: Posts

    def adapted(self, data: TrainingData) -> Model:
        return adapt_model(self.starter, self.starter.settings.config, data, self.source.runtime)

    def kept(self, model: Model) -> tuple[float, float]:
        """Accuracy on the claims, and the share of the ordinary posts that is labelled fake."""
        claims, ordinary = (
            self.source.p_fake(model, group) >= model.calibration().threshold
            for group in (self.claims.posts, self.ordinary)
        )
        return (claims == self.claims.is_fake).mean(), ordinary.mean()

    def from_feed(self, harmless: Posts, hidden: Posts, draw: random.Random) -> list[float]:
        """Half of a feed, with some unlabelled fakes in it, is learnt. The other half is tested."""
        (learnt, tested), fakes = halves(harmless, draw), labelled(self.claims.posts, "fake")
        learnt += halves(hidden, draw, 1)[0][: round(FAKE_SHARE * len(learnt))]
        model = self.adapted(TrainingData(None, None, Ordinary([Examples("feed", learnt, Counter())])))
        missed = [1 - self.source.feed_auc(each, fakes, tested) for each in (self.starter, model)]
        return [*missed, *self.kept(model)]

    def from_decisions(self, harmless: Posts, fakes: Posts, draw: random.Random) -> list[list[float]]:
        """Each night the top of the queue is decided. A third of the pictures is kept for testing."""
        (harmless, test_harmless), (fakes, test_fakes) = (
            halves(group, draw, 2 / 3) for group in (harmless, fakes)
        )
        model, decided, rows = self.starter, Posts(), []
        for count in DECISIONS:
            pool = harmless + fakes
            scores = dict(zip(map(id, pool), self.source.p_fake(model, pool), strict=True))
            while len(decided) < min(count, len(pool)):
                done = set(map(id, decided))
                left = ([post for post in group if id(post) not in done] for group in (harmless, fakes))
                sizes = (round(NIGHT * share) for share in (1 - FAKE_SHARE, FAKE_SHARE))
                night = [
                    p
                    for group, n in zip(left, sizes, strict=True)
                    for p in draw.sample(group, min(n, len(group)))
                ]
                decided += sorted(night, key=lambda post: -scores[id(post)])[: round(NIGHT * BUDGET)]
            if decided:
                decisions = Examples("decisions", decided, Counter())
                model = self.adapted(TrainingData(select_for_training(decisions, model.settings.config)))
            found = self.found(model, test_fakes, test_harmless)
            rows.append([len(labelled(decided, "fake")), found, *self.kept(model)])
        return rows

    def found(self, model: Model, fakes: Posts, harmless: Posts) -> float:
        """The share of fakes within the budget, were they `FAKE_SHARE` of the posts."""
        scores = self.source.p_fake(model, fakes + harmless)
        is_fake = (np.arange(len(scores)) < len(fakes))[np.argsort(-scores)]
        places = np.where(is_fake, FAKE_SHARE / len(fakes), (1 - FAKE_SHARE) / len(harmless)).cumsum()
        return is_fake[places <= BUDGET].sum() / len(fakes)


@click.command(help=__doc__)
@click.option("--data", type=Path, required=True)
@click.option("--model", type=Path, help="Another model than the starter.")
@click.option("--draws", default=3)
def main(data: Path, model: Path | None, draws: int) -> None:
    source = BenchmarkPosts(data)
    tweets, reddit, memes = (source.ordinary(f"{name}-test") for name in ("tweets", "reddit", "memes"))
    simulation = Simulation(source, load_model(model), source.twitter("twitter"), tweets)
    weibo = [
        post for split in ("train", "validation", "test") for post in source.weibo(split, small_copy).posts
    ]
    fakes_2016 = labelled(source.twitter("twitter-2016").posts, "fake")

    print_row("--ordinary", "1 - AUC before", "after", "twitter accuracy", "tweets-test flagged")
    feeds = {"Reddit": (reddit, fakes_2016), "weibo-ced": (labelled(weibo, "real"), labelled(weibo, "fake"))}
    for name, feed in feeds.items():
        rows = [simulation.from_feed(*feed, random.Random(seed)) for seed in range(draws)]
        print_row(name, *(f"{value:.4f}" for value in np.mean(rows, 0)))

    print_row("Decisions", "Fakes among them", "Found", "(range)", "twitter accuracy", "tweets-test flagged")
    harmless, fakes = reddit + memes + labelled(weibo, "real"), fakes_2016 + labelled(weibo, "fake")
    curves = np.array(
        [simulation.from_decisions(harmless, fakes, random.Random(seed)) for seed in range(draws)]
    )
    for count, draws_at_count in zip(DECISIONS, curves.swapaxes(0, 1), strict=True):
        among, found, *kept = draws_at_count.mean(0)
        least, most = draws_at_count[:, 1].min(), draws_at_count[:, 1].max()
        print_row(count, round(among), found, f"{least:.2f} to {most:.2f}", *kept)


if __name__ == "__main__":
    main()
