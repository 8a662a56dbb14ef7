"""The JSON record of a run."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa
from more_itertools import chunked

from saan.inference.decision_rule import DecisionRule
from saan.probabilities import SCORE_BINS, score_histogram
from saan.queueing.results import SCORE_SCHEMA
from saan.scanning.jobs import ONLY_LINKS


class RunTally:
    """Counts what is written, so that the record describes the output itself."""

    def __init__(self, rule: DecisionRule) -> None:
        self._rule = rule
        self._statuses = Counter(dict.fromkeys(("ok", "text_only", "image_only", "failed"), 0))
        self._errors, self._reasons, self._flagged, self._queued = Counter[str](), Counter[str](), 0, 0
        self._histogram, self._unshifted = np.zeros(SCORE_BINS, int), np.zeros(SCORE_BINS, int)
        # By column, the cells that gave no reach or no time.
        self.unread_values = Counter[str]()
        # Failures that the next run will try again.
        self.to_retry = 0
        # The rows that this run tried again, and all rows of their parts.
        self._retried, self._in_retried_parts = 0, 0

    def add_retried(self, results: Iterable[dict[str, Any]], rows_in_part: int) -> None:
        self._in_retried_parts += rows_in_part
        for batch in chunked(results, 1024):
            self._retried += len(batch)
            self.add(pa.Table.from_pylist(batch, SCORE_SCHEMA))

    def add(self, table: pa.Table) -> None:
        self._statuses.update(table["status"].to_pylist())
        self._errors.update(error.partition(":")[0] for error in table["error"].drop_null().to_pylist())
        queued = table["review_reason"].drop_null().to_pylist()
        self._reasons.update(reason for reasons in queued for reason in reasons.split(","))
        self._queued += len(queued)
        self._flagged += table["predicted_label"].to_pylist().count("fake")
        scores = table["p_fake"].drop_null().to_numpy()
        self._histogram += score_histogram(scores)
        # Drift is measured at the model's own prevalence, so that --prevalence does not count as drift.
        self._unshifted += score_histogram(self._rule.unshown(scores))

    def summary(self) -> dict[str, Any]:
        rows, scored = self._statuses.total(), int(self._histogram.sum())
        # One URL that stays down is not a run in which every row fails.
        rows_in_files = rows - self._retried + self._in_retried_parts
        failed = self._statuses["failed"] - self._errors[ONLY_LINKS]
        return {
            "rows": rows,
            "status": dict(self._statuses),
            "errors": dict(self._errors.most_common()),
            "share_failed": failed / rows_in_files if rows_in_files else 0.0,
            "values_unread": dict(self.unread_values),
            "rows_retried": self._retried,
            "rows_to_retry": self.to_retry,
            "flagged": self._flagged,
            "share_flagged": self._flagged / scored if scored else None,
            "needs_review": self._queued,
            "review_reasons": dict(self._reasons.most_common()),
            "histogram": self._histogram.tolist(),
            "drift": self._drift() if scored else None,
        }

    def _drift(self) -> float:
        """The population stability index between this run's scores and the model's held-out scores."""
        now = self._unshifted / self._unshifted.sum() + 0.005
        then = np.array(self._rule.calibration.histogram) + 0.005
        return round(float(((now - then) * np.log(now / then)).sum()), 4)


def problems(record: dict[str, Any], max_failed: float) -> list[str]:
    """Why the run that has this record is not a success."""
    found = [*record["files_broken"], *record["files_unread"]]
    if record["share_failed"] > max_failed:
        errors = Counter(record["errors"])
        del errors[ONLY_LINKS]
        [(reason, count)] = errors.most_common(1)
        found.append(f"{errors.total():,} of {record['rows']:,} rows failed ({count:,}: {reason}).")
    return found
