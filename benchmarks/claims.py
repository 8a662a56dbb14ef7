"""How well a bank finds the check of a real post, by language and by the bank's size."""

import random
from collections.abc import Sequence
from pathlib import Path

import click
import numpy as np

from claims_data import Data, Index, Outcome, Text, buried, model_written
from commands import print_row

SIZES = {10: 20, 100: 4, 1000: 1, 10_000: 1}
SHORT_POST_CHARACTERS = 400
TWEETS_IN_A_LONG_POST = 30


def shares(outcomes: Sequence[Outcome]) -> tuple[int, float, float, float]:
    """The number of posts; and the shares with their check first, their check given, and another given."""
    first, given = np.array([(each.rank == 1, each.is_given) for each in outcomes]).T
    return len(outcomes), first.mean(), np.mean(first & given), np.mean(given & ~first)


def matched(outcomes: Sequence[Outcome]) -> str:
    return f"{sum(outcome.is_given for outcome in outcomes)} of {len(outcomes)}"


def report_checks(index: Index, posts: Sequence[Text], to_read: Path | None) -> None:
    outcomes = index.match(posts)
    print_row("Language", "Posts", "Own check first", "Own check given", "Another given")
    print_row("All", *shares(outcomes))
    for language in sorted({post.language for post in posts}):
        print_row(language, *shares([each for each in outcomes if each.post.language == language]))
    print_row("Score", "Posts", "Own check")
    for low, high in ((0.1, 0.3), (0.3, 0.5), (0.5, 0.7), (0.7, 0.9), (0.9, 1.01)):
        print_row(f"From {low}", *shares([each for each in outcomes if low <= each.score < high])[:2])
    if to_read:
        others = random.Random(0).sample([each for each in outcomes if each.is_given and each.rank != 1], 50)
        to_read.write_text("".join(f"{o.post.text[:600]!r}\n  {o.score:.2f} {o.claim!r}\n" for o in others))


def report_long_posts(index: Index, posts: Sequence[Text], filler: Sequence[Text]) -> None:
    short = [post for post in posts if len(post.text) < SHORT_POST_CHARACTERS]
    chosen = random.Random(0).sample(short, len(filler) // TWEETS_IN_A_LONG_POST)
    print_row("Short posts", *shares(index.match(chosen)))
    print_row("Each after many tweets", *shares(index.match(buried(chosen, filler, TWEETS_IN_A_LONG_POST))))


def report_sizes(checks: Sequence[Text], posts: Sequence[Text], ordinary: Sequence[Sequence[Text]]) -> None:
    stories, draw = {post.stories for post in posts}, random.Random(0)
    checked = [check for check in checks if check.stories in stories]
    print_row("Checks", "Posts", "First", "Given", "Another", "Tweets", "True news", "Harmless")
    for size, draws in SIZES.items():
        found, others = [], [[] for _ in ordinary]
        for number in range(draws):
            chosen = draw.sample(checked, min(size // 2, 500))
            index = Index([*chosen, *draw.sample(checks, size - len(chosen))])
            held = {claim.stories for claim in index.claims}
            found += index.match([post for post in posts if post.stories in held])
            for outcomes, texts in zip(others, ordinary, strict=True):
                outcomes += index.match(texts[number::draws])
        print_row(size, *shares(found), *map(matched, others))


def report_checkthat(data: Data, split: str) -> None:
    claims = data.checkthat_claims()
    outcomes = Index(claims).match(data.checkthat_tweets("validation" if split == "test" else split))
    reciprocal_rank = np.mean([1 / each.rank if each.rank <= 5 else 0 for each in outcomes])
    print_row("CheckThat!: MRR@5, found, another given", reciprocal_rank, *shares(outcomes)[2:])

    originals = model_written("translations", split, "claim", "claim")
    outcomes = Index([*claims, *originals]).match(model_written("translations", split, "post", "claim"))
    missed = [each.post.language for each in outcomes if not (each.is_given and each.rank == 1)]
    print_row("Translations found", f"{len(outcomes) - len(missed)} of {len(outcomes)}", f"missed: {missed}")


def report_headlines(checks: Sequence[Text], split: str) -> None:
    photo_checks = model_written("headlines", split, "claim", "claim")
    print_row("Checks of one photo", "Headlines given that check", "Posts about the photo given it")
    for name, others in {"Alone": [], "Among all checks": checks}.items():
        index = Index([*photo_checks, *others])
        texts = (model_written("headlines", split, column, "claim") for column in ("headline", "post"))
        print_row(name, *(shares(index.match(each))[2] for each in texts))


@click.command(help=__doc__)
@click.option("--data", "folder", type=Path, required=True)
@click.option("--split", type=click.Choice(["train", "test"]), default="test")
@click.option("--to-read", type=Path, help="A file for 50 posts that were given another check.")
def main(folder: Path, split: str, to_read: Path | None) -> None:
    data = Data(folder)
    checks, posts = data.checks(), data.checked_posts(split)
    tweets, news = data.ordinary(f"tweets-{split}"), data.ordinary(f"news-{split}")
    harmless, index = model_written("harmless", split, "post"), Index(checks)
    report_checks(index, posts, to_read)
    more_tweets = data.ordinary("tweets-train")
    ordinary = {"Tweets": tweets, "True news": news, "Harmless": harmless, "Training tweets": more_tweets}
    for name, texts in (ordinary | {"Reddit": data.ordinary("reddit-test")}).items():
        print_row(name, matched(index.match(texts)))
    report_checkthat(data, split)
    report_long_posts(index, posts, more_tweets)
    report_headlines(checks, split)
    report_sizes(checks, posts, [tweets, news, harmless])


if __name__ == "__main__":
    main()
