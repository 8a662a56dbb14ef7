"""Fits the weights of the claim score on training posts, and writes them beside the score's code."""

import json
import random
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import click
import numpy as np
from more_itertools import chunked
from scipy.optimize import minimize
from scipy.special import log_softmax
from sklearn.linear_model import LogisticRegression

from claims_data import Data, Index, Shortlist, Text, model_written
from commands import print_row
from saan.bank.claims.evidence import Evidence
from saan.bank.claims.score import WEIGHTS, Weights, linear, log_odds
from saan.bank.claims.search import SHORTLIST

# How many banks of each size are drawn.
SMALL_BANKS = {10: 12, 100: 4, 1000: 2, 10_000: 1}
# A post counts once, unless its set is named here.
IMPORTANCE = {
    "CheckThat!": 2,
    "reposts": 0.5,
    "harmless": 4,
    "headlines": 40,
    "photo posts": 3,
    "translations": 0,
}
# Many a wrong check of a checked post is a second check of its claim.
AGAINST_TRANSLATIONS = {"headlines": 10, "checks": 0.2}
ORDINARY = ("tweets", "news", "others", "harmless")
OF_TRANSLATIONS = ("cosine", "runner_up_cosine", "same_language", "generality")
ONLY_OF_TRANSLATIONS = ("runner_up_cosine", "same_language")
# Even odds are put where this share of the checked posts gets another check than its own,
ANOTHER_CHECK = 0.116
# and where this share of the ordinary posts passes for a translation.
FALSE_TRANSLATIONS = 0.001
PENALTY = 0.01
# Pairs below this would pull the regression towards the few translations that the encoder cannot see.
UNRELATED_COSINE = 0.3


@dataclass(frozen=True)
class Table:
    """Shortlists as [posts, SHORTLIST] arrays."""

    evidence: Evidence
    is_right: np.ndarray
    is_filled: np.ndarray
    bank_sizes: np.ndarray

    @classmethod
    def of(cls, found: Sequence[Shortlist]) -> Self:
        def padded(rows: Iterator[np.ndarray]) -> np.ndarray:
            return np.stack([np.pad(row, (0, SHORTLIST - len(row))) for row in rows])

        return cls(
            {name: padded(each.evidence[name] for each in found) for name in found[0].evidence},
            padded(each.is_right for each in found),
            padded(np.ones_like(each.is_right) for each in found),
            np.array([[each.bank_size] for each in found]),
        )

    def columns(self, names: Sequence[str]) -> np.ndarray:
        return np.stack([self.evidence[name] for name in names], -1)

    def best(self, weights: Weights) -> tuple[np.ndarray, np.ndarray]:
        """Each post's highest log odds, and whether that claim is right."""
        return self._highest(log_odds(self.evidence, self.bank_sizes, weights))

    def best_by(self, regression: Mapping[str, float]) -> tuple[np.ndarray, np.ndarray]:
        return self._highest(linear(self.evidence, regression))

    def _highest(self, odds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        odds = np.where(self.is_filled, odds, -np.inf)
        return odds.max(1), self.is_right[np.arange(len(odds)), odds.argmax(1)]


def fit(tables: Mapping[str, Table]) -> Weights:
    translation, rewording = _fit_translations(tables), _calibrated(_fit_rewordings(tables), tables)
    ordinary = np.concatenate([tables[name].best_by(translation)[0] for name in ORDINARY])
    translation["bias"] -= np.quantile(ordinary, 1 - FALSE_TRANSLATIONS)
    weights = {"rewording": rewording, "translation": translation}
    while _share_wrong(tables["checks"], weights) > ANOTHER_CHECK:
        rewording["bias"] -= 0.01
    return {
        kind: {name: round(float(value), 3) for name, value in regression.items()}
        for kind, regression in weights.items()
    }


def _calibrated(regression: Mapping[str, float], tables: Mapping[str, Table]) -> dict[str, float]:
    """Scaled to the log odds that a post's best claim is right."""
    odds, is_right = np.hstack([table.best_by(regression) for table in tables.values()])
    slope = LogisticRegression().fit(odds[:, None], is_right).coef_.item()
    return {name: slope * value for name, value in regression.items()}


def _share_wrong(table: Table, weights: Weights) -> float:
    odds, is_right = table.best(weights)
    return np.mean((odds >= 0) & ~is_right)


def _fit_rewordings(tables: Mapping[str, Table]) -> dict[str, float]:
    """A softmax over each shortlist and the choice of no claim."""
    names = [name for name in tables["checks"].evidence if name not in ONLY_OF_TRANSLATIONS]
    columns = np.concatenate([table.columns(names) for table in tables.values()])
    is_filled = np.concatenate([table.is_filled for table in tables.values()])
    is_right = np.concatenate([table.is_right for table in tables.values()])
    importance = np.concatenate([[IMPORTANCE.get(name, 1)] * len(t.is_right) for name, t in tables.items()])
    targets = np.c_[is_right, ~is_right.any(1)]
    targets = targets * (importance / targets.sum(1))[:, None]
    mean, spread = columns[is_filled].mean(0), columns[is_filled].std(0)
    scaled = np.dstack([(columns - mean) / spread, is_filled]).astype(np.float32)

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logits = np.where(is_filled, scaled @ weights.astype(np.float32), -1e4)
        log_chances = log_softmax(np.c_[logits, np.zeros(len(logits))], 1)
        errors = (np.exp(log_chances) * importance[:, None] - targets)[:, :-1].astype(np.float32)
        value = PENALTY * weights @ weights - (targets * log_chances).sum()
        return value, 2 * PENALTY * weights + np.tensordot(errors, scaled)

    *weights, bias = minimize(loss, np.zeros(len(names) + 1), jac=True).x
    weights = np.array(weights) / spread
    return {"bias": bias - weights @ mean, **dict(zip(names, weights, strict=True))}


def _fit_translations(tables: Mapping[str, Table]) -> dict[str, float]:
    """A logistic regression of the translations against the wrong claims of all other shortlists."""
    translated = tables["translations"]
    right = translated.columns(OF_TRANSLATIONS)[translated.is_right]
    wrong = {
        name: table.columns(OF_TRANSLATIONS)[(table.evidence["cosine"] > UNRELATED_COSINE) & ~table.is_right]
        for name, table in tables.items()
        if name == "checks" or not table.is_right.any()
    }
    importance = [np.full(len(rows), AGAINST_TRANSLATIONS.get(name, 1)) for name, rows in wrong.items()]
    columns = np.concatenate([right, *wrong.values()])
    fitted = LogisticRegression(C=1 / PENALTY, solver="newton-cholesky")
    fitted.fit(
        columns, np.arange(len(columns)) < len(right), np.concatenate([np.ones(len(right)), *importance])
    )
    return {"bias": fitted.intercept_.item(), **dict(zip(OF_TRANSLATIONS, fitted.coef_[0], strict=True))}


def training_tables(data: Data) -> dict[str, Table]:
    sets = defaultdict(list)
    for name, index, posts in _searches(data):
        sets[name] += index.search(posts)
    return {name: Table.of(found) for name, found in sets.items()}


def _searches(data: Data) -> Iterator[tuple[str, Index, Sequence[Text]]]:
    checks, posts = data.checks(), data.checked_posts("train")
    tweets, news = data.ordinary("tweets-train"), data.ordinary("news-train")
    harmless, draw = model_written("harmless", "train", "post"), random.Random(0)
    originals = model_written("translations", "train", "claim", "claim")
    photo_checks = model_written("headlines", "train", "claim", "claim")
    written = {
        "harmless": harmless,
        "translations": model_written("translations", "train", "post", "claim"),
        "headlines": model_written("headlines", "train", "headline"),
        "photo posts": model_written("headlines", "train", "post", "claim"),
    }

    index = Index([*checks, *originals, *photo_checks])
    for name, texts in {"checks": posts, "tweets": tweets, "news": news, **written}.items():
        yield name, index, texts

    index = Index(data.checkthat_claims())
    yield "CheckThat!", index, data.checkthat_tweets("train")
    yield "others", index, [*tweets[::2], *news[::2], *harmless]

    # A team's own decisions: the entries are posts, too.
    firsts = {post.stories: post for post in posts}
    index = Index(firsts.values())
    yield "reposts", index, [post for post in posts if post is not firsts[post.stories]]
    yield "others", index, [*tweets[::2], *news[::2], *harmless]

    for first, second in chunked(harmless, 2):
        yield "harmless", Index([first]), [second]
    index = Index([*originals, *photo_checks])
    for name, texts in written.items():
        yield name, index, texts

    checked = [check for check in checks if check.stories in firsts]
    for size, draws in SMALL_BANKS.items():
        for _ in range(draws):
            chosen = draw.sample(checked, min(size // 2, 600))
            index = Index([*chosen, *draw.sample(checks, size - len(chosen))])
            stories = {claim.stories for claim in index.claims}
            unchecked = [post for post in posts if post.stories not in stories]
            yield f"{size} checks", index, [post for post in posts if post.stories in stories]
            others = [
                *draw.sample([*tweets, *news, *harmless], 1200 // draws),
                *draw.sample(unchecked, 400 // draws),
            ]
            yield f"others, {size} checks", index, others


def write(tables: Mapping[str, Table]) -> None:
    weights = fit(tables)
    WEIGHTS.write_text(json.dumps(weights, indent=2) + "\n")
    print_row("Training set", "Posts", "Right first", "Right given", "Another given")
    for name, table in tables.items():
        odds, is_right = table.best(weights)
        print_row(
            name, len(odds), is_right.mean(), np.mean(is_right & (odds >= 0)), _share_wrong(table, weights)
        )


@click.command(help=__doc__)
@click.option("--data", type=Path, required=True)
def main(data: Path) -> None:
    write(training_tables(Data(data)))


if __name__ == "__main__":
    main()
