"""The JSON record of a run."""

from collections import Counter
from typing import Any

import numpy as np
import pyarrow as pa

from saan.model import SCORE_BINS, Calibration
from saan.scoring.scorer import log_odds


class Tally:
    """Counts what is written, so that the record describes the output itself."""

    def __init__(self, calibration: Calibration, prevalence: float) -> None:
        self._calibration = calibration
        self._odds_factor = np.exp(log_odds(calibration.prevalence) - log_odds(prevalence))
        self._statuses = Counter(dict.fromkeys(("ok", "text_only", "image_only", "failed"), 0))
        self._errors, self._reasons, self._flagged, self._queued = Counter[str](), Counter[str](), 0, 0
        self._histogram, self._unshifted = np.zeros(SCORE_BINS, int), np.zeros(SCORE_BINS, int)

    def add(self, table: pa.Table) -> None:
        self._statuses.update(table["status"].to_pylist())
        self._errors.update(error.partition(":")[0] for error in table["error"].drop_null().to_pylist())
        queued = table["review_reason"].drop_null().to_pylist()
        self._reasons.update(reason for reasons in queued for reason in reasons.split(","))
        self._queued += len(queued)
        self._flagged += table["predicted_label"].to_pylist().count("fake")
        scores = table["p_fake"].drop_null().to_numpy()
        self._histogram += np.histogram(scores, SCORE_BINS, (0, 1))[0]
        # Drift is measured at the model's own prevalence, so that --prevalence does not count as drift.
        scaled = scores * self._odds_factor
        self._unshifted += np.histogram(scaled / (scaled + (1 - scores)), SCORE_BINS, (0, 1))[0]

    def summary(self) -> dict[str, Any]:
        rows, scored = self._statuses.total(), int(self._histogram.sum())
        return {
            "rows": rows,
            "status": dict(self._statuses),
            "errors": dict(self._errors.most_common()),
            "share_failed": self._statuses["failed"] / rows if rows else 0.0,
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
        then = np.array(self._calibration.histogram) + 0.005
        return round(float(((now - then) * np.log(now / then)).sum()), 4)
