"""The last pass over a run's results: reasons for review, their order and the budget, all on disk."""

import json
import math
from collections.abc import Iterator
from typing import Any

from saan.inference.decision_rule import decision_rule
from saan.inference.model import Model
from saan.inference.options import ScoreOptions
from saan.probabilities import with_odds_times
from saan.queueing.groups import find_groups
from saan.queueing.journal import Journal
from saan.queueing.match_columns import match_columns
from saan.reasons import REASONS

# Odds within this factor of the threshold's are uncertain: 0.4 to 0.6 at a threshold of 0.5.
_UNCERTAIN_ODDS = 1.5
# A budget is filled with the next likeliest posts, down to this factor below the threshold's odds.
_LEAST_ODDS = 50
# Audits keep this share of a budget, where posts labelled fake leave room.
_AUDIT_SHARE_OF_BUDGET = 0.05
# The model goes by looks, so its guess is right far less often than a match.
_TRUST_IN_THE_MODEL = 0.25


class ReviewQueue:
    """The queue holds whole groups: one decision covers every post of a group."""

    def __init__(self, journal: Journal, model: Model, options: ScoreOptions) -> None:
        self._database, self._model_id, self._options = journal.database, model.id, options
        self._rule = decision_rule(model, options)
        self._database.create_function("is_fake", 1, lambda p: p is not None and self._rule.is_fake(p))
        self._database.create_function("priority_of", 3, _priority)
        with self._database:
            find_groups(self._database)
            self._rank()
            if options.review_budget is not None:
                self._fit_to(options.review_budget)

    def rows(self, file: int) -> Iterator[dict[str, Any]]:
        """The score columns of each of an input's results, with its `row`, in order."""
        found = self._database.execute(
            """
            SELECT results.*, reasons AS review_reason, priority AS review_priority, name AS repost_group
            FROM results CROSS JOIN members USING (file, row) CROSS JOIN repost_groups USING (name)
            WHERE file = ? ORDER BY row
            """,
            (file,),
        )
        names = [column[0] for column in found.description]
        for values in found:
            row = dict(zip(names, values, strict=True))
            row |= match_columns(row["matches"]) | {
                "predicted_label": None,
                "model_id": self._model_id,
                "needs_review": row["review_reason"] is not None,
                "picture_hashes": row["picture_hashes"] and json.loads(row["picture_hashes"]),
            }
            if (p_fake := row["p_fake"]) is not None:
                row["predicted_label"] = "fake" if self._rule.is_fake(p_fake) else "real"
                row["p_fake"] = self._rule.shown(p_fake)
            yield row

    def _rank(self) -> None:
        reasons = " || ".join(
            f"CASE WHEN max(NOT cleared AND ({reason.test})) THEN '{name},' ELSE '' END"
            for name, reason in REASONS.items()
            if reason.test and name not in self._options.skip_reasons
        )
        guess = f"{_TRUST_IN_THE_MODEL} * max(ifnull(p_fake, 0), reuses_picture * :threshold)"
        # The guess only orders matches of one strength.
        strength = "max(picture_strength, claim_strength)"
        chance = (
            f"CASE WHEN cleared THEN 0 WHEN {strength} > 0 THEN {strength} + 0.01 * {guess} ELSE {guess} END"
        )
        is_urgent = f"NOT cleared AND (is_fake(p_fake) OR {strength} > 0)"
        self._database.execute("DROP TABLE IF EXISTS repost_groups")
        self._database.execute(
            "CREATE TABLE repost_groups (name PRIMARY KEY, reasons, priority) WITHOUT ROWID"
        )
        self._database.execute(
            f"""
            INSERT INTO repost_groups
            SELECT name, nullif(rtrim({reasons}, ','), ''),
                priority_of(max({is_urgent}), max({chance}), total(max(ifnull(reach, 1), 1)))
            FROM results JOIN members USING (file, row) GROUP BY name
            """,
            {
                "threshold": self._near_threshold(1),
                "low": self._near_threshold(1 / _UNCERTAIN_ODDS),
                "high": self._near_threshold(_UNCERTAIN_ODDS),
                "far": self._rule.calibration.far_similarity,
                "audit": self._options.audit_share,
            },
        )

    def _fit_to(self, budget: int) -> None:
        """Places go by priority alone, so a side reason gets one only when no likelier fake wants it."""
        self._database.execute(
            "UPDATE repost_groups SET reasons = 'next_likeliest' WHERE reasons IS NULL AND priority >= ?",
            (_priority(False, _TRUST_IN_THE_MODEL * self._near_threshold(1 / _LEAST_ODDS), 1),),
        )
        self._database.execute(
            """
            UPDATE repost_groups SET reasons = NULL WHERE name IN (
                SELECT name FROM repost_groups WHERE reasons IS NOT NULL
                ORDER BY priority >= 1 DESC, name IN (
                    SELECT name FROM repost_groups WHERE reasons LIKE '%audit' AND priority < 1
                    ORDER BY name LIMIT :audits
                ) DESC, priority DESC, name
                LIMIT -1 OFFSET :budget
            )
            """,
            {"budget": budget, "audits": int(budget * _AUDIT_SHARE_OF_BUDGET)},
        )

    def _near_threshold(self, odds_factor: float) -> float:
        return with_odds_times(self._rule.own_threshold, odds_factor)


def _priority(is_urgent: bool | None, chance: float, reach: float) -> float:
    """Above 1 for a group that is labelled fake or repeats a known fake, and below 1 for the rest.

    Reach counts by its logarithm, or a harmless post with a million views would outrank every fake.
    """
    expected = chance * (1 + math.log10(reach))
    return 1 + expected if is_urgent else expected / (1 + expected)
