"""The last pass over a run's results: stories, reasons for review, their order and the budget."""

import json
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from saan.bank.opening import open_bank
from saan.inference.decision_rule import decision_rule
from saan.inference.model import Model
from saan.inference.options import ScoreOptions
from saan.probabilities import with_odds_times
from saan.queueing import audits, budget
from saan.queueing.decided import mark_decided
from saan.queueing.journal import Journal
from saan.queueing.match_columns import match_columns
from saan.queueing.members import find_members
from saan.reasons import REASONS
from saan.stories.night import Past

# Odds within this factor of the threshold's are uncertain: 0.4 to 0.6 at a threshold of 0.5.
_UNCERTAIN_ODDS = 1.5
# A budget is filled with the next likeliest posts, down to this factor below the threshold's odds.
_LEAST_ODDS = 50
# The model goes by looks and learnt from far more fakes than a feed has. So the chance of a fake is taken
# to be this share of the square of its score, which stays below that of the weakest match.
_TRUST_IN_THE_MODEL = 0.25
_IS_OPEN = "NOT (cleared OR covered_as IS NOT NULL OR status = 'skipped')"
# A post that matches a fake and calls it false is most likely a debunking.
_STRENGTH = "max(picture_strength, claim_strength) * CASE WHEN denies THEN 0.15 ELSE 1 END"


class ReviewQueue:
    """The queue holds whole stories: one decision covers every post of a story.

    `scratch` is a folder for temporary files.
    """

    def __init__(
        self, journal: Journal, model: Model, options: ScoreOptions, past: Past, scratch: Path | None = None
    ) -> None:
        self._database, self._model_id, self._options = journal.database, model.id, options
        self._rule = decision_rule(model, options)
        self._database.create_function("is_fake", 1, lambda p: p is not None and self._rule.is_fake(p))
        self._database.create_function("draw_of", 2, audits.draw_of)
        # The suspect stories that the budget left out.
        self.left_out = 0
        with self._database as database:
            self.night = find_members(database, past if options.stories else None, scratch)
            if self.night and options.bank:
                with open_bank(options.bank, options.bank_revision) as bank:
                    mark_decided(database, self.night, bank)
            self._rank()
            if "spreading" not in options.skip_reasons:
                budget.mark_spreading(database, options.review_budget)
            if options.review_budget is not None:
                floor = self._near_threshold(1 / _LEAST_ODDS)
                database.execute(
                    "UPDATE ranked SET reasons = 'next_likeliest' WHERE reasons IS NULL AND highest >= ?",
                    (floor,),
                )
                self.left_out = budget.fit_to(database, options.review_budget, options.audit_share)
            else:
                audits.draw_share(database, options.audit_share)
        self.stories, self.queued = database.execute("SELECT count(*), count(reasons) FROM ranked").fetchone()

    def rows(self, file: int) -> Iterator[dict[str, Any]]:
        """The score columns of each of an input's results, with its `row`, in order."""
        found = self._database.execute(
            f"""
            SELECT results.*, repost_group, story, earlier_use, inherited, priority AS review_priority,
                CASE WHEN {_IS_OPEN} THEN reasons END AS review_reason,
                CASE WHEN {_IS_OPEN} THEN audit_chance END AS audit_chance,
                CASE WHEN cleared THEN 'real' ELSE covered_as END AS decided
            FROM results CROSS JOIN members USING (file, row) CROSS JOIN ranked USING (story)
            WHERE file = ? ORDER BY row
            """,
            (file,),
        )
        names = [column[0] for column in found.description]
        for values in found:
            row = dict(zip(names, values, strict=True))
            row |= match_columns(row["matches"], row["inherited"]) | {
                "predicted_label": None,
                "model_id": self._model_id,
                "needs_review": row["review_reason"] is not None,
                "picture_hashes": row["picture_hashes"] and json.loads(row["picture_hashes"]),
                "earlier_use": row["earlier_use"] and _earlier_use(json.loads(row["earlier_use"])),
            }
            if (p_fake := row["p_fake"]) is not None:
                row["predicted_label"] = "fake" if self._rule.is_fake(p_fake) else "real"
                row["p_fake"] = self._rule.shown(p_fake)
            yield row

    def _rank(self) -> None:
        """A story's priority is the reach of its open posts, each times its chance of being fake."""
        tests = {
            name: reason.test
            for name, reason in REASONS.items()
            if reason.test and name not in self._options.skip_reasons
        }
        reasons = " || ".join(
            f"CASE WHEN max(is_open AND ({test})) THEN '{name},' ELSE '' END" for name, test in tests.items()
        )
        is_reused = (
            "reuses_picture OR earlier_use IS NOT NULL" if "old_picture" in tests else "reuses_picture"
        )
        self._database.execute("DROP TABLE IF EXISTS ranked")
        self._database.execute("""CREATE TABLE ranked (
            story PRIMARY KEY, reasons, priority, highest, is_open, is_suspect, is_known, is_checked,
            is_spreading DEFAULT 0, has_place DEFAULT 0, open_posts, draw, audit_chance
        ) WITHOUT ROWID""")
        self._database.execute(
            f"""
            INSERT INTO ranked SELECT
                story,
                nullif(rtrim({reasons}, ','), ''),
                total(is_open * max(ifnull(reach, 1), 1)
                    * (strength + (1 - strength) * trust * guess * guess)),
                max(is_open * guess),
                max(is_open),
                max(is_open AND (strength > 0 OR is_fake(p_fake) OR {is_reused})),
                max(is_open AND strength > 0),
                max(strength > 0 OR cleared OR covered_as IS NOT NULL),
                0,
                0,
                sum(is_open),
                draw_of(story, ifnull(min(post_id), min(time))),
                NULL
            FROM (
                SELECT *, {_IS_OPEN} AS is_open, {_STRENGTH} AS strength,
                    max(ifnull(p_fake, 0), ({is_reused}) * :threshold) AS guess,
                    -- Beside a match, the guess only orders those of one strength.
                    {_TRUST_IN_THE_MODEL} * CASE WHEN {_STRENGTH} > 0 THEN 0.1 ELSE 1 END AS trust
                FROM members CROSS JOIN results USING (file, row)
            ) GROUP BY story
            """,
            {
                "threshold": self._near_threshold(1),
                "low": self._near_threshold(1 / _UNCERTAIN_ODDS),
                "high": self._near_threshold(_UNCERTAIN_ODDS),
                "far": self._rule.calibration.far_similarity,
            },
        )

    def _near_threshold(self, odds_factor: float) -> float:
        return with_odds_times(self._rule.own_threshold, odds_factor)


def _earlier_use(record: dict[str, Any]) -> dict[str, Any]:
    """One within this run has the number of its input as `file`, for the writer to name its part."""
    return record | {"time": datetime.fromtimestamp(record["time"], UTC)}
