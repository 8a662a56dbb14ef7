"""The last pass over a run's results: repost groups, reasons for review and the budget, all on disk."""

import hashlib
import math
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby

import pyarrow as pa

from saan.errors import SaanError
from saan.model import Model
from saan.review.signals import claim_key
from saan.scoring.journal import Journal
from saan.scoring.options import ScoreOptions
from saan.scoring.scorer import log_odds
from saan.scoring.tables import OutputLayout

# In logits either side of the threshold: 0.4 to 0.6 at a threshold of 0.5.
_UNCERTAIN = 0.405
# Resized and recompressed copies' sketches differ in about 50 bits, and unrelated ones in over 100.
_SAME_PICTURE_BITS = 80
# Without words in common, less likeness could join a doctored photo to its original.
_SAME_PICTURE_BITS_WITHOUT_WORDS = 52
_NO_CLAIM = claim_key("")
# A claim posted with more different pictures than this is compared with the latest of them only.
_PICTURES_COMPARED = 256
# Under a budget, audits keep this share of it, since all else would crowd them out.
_AUDIT_SHARE_OF_BUDGET = 0.05
# A reason, the SQL that finds it, and what it adds to a group's priority.
_REASONS = (
    ("bank_match", "match_id IS NOT NULL", 4.0),
    ("uncertain", "p_fake BETWEEN :low AND :high", 1.0),
    ("text_far_from_picture", "similarity < :far", 0.5),
    ("model_unfit", "unfit", 0.5),
    ("failed", "status = 'failed'", 0.5),
    ("audit", "draw < :audit", 0.0),
)


class ReviewQueue:
    """The queue holds whole groups: one decision covers every post of a group."""

    def __init__(self, journal: Journal, model: Model, options: ScoreOptions) -> None:
        self._database, self._model_id = journal.database, model.id
        calibration = model.settings.calibration
        self.threshold = options.threshold or calibration.threshold
        low, high = (
            1 / (1 + math.exp(side - log_odds(self.threshold))) for side in (_UNCERTAIN, -_UNCERTAIN)
        )
        with self._database:
            self._find_groups()
            self._rank(
                {"low": low, "high": high, "far": calibration.far_similarity, "audit": options.audit_share}
            )
            if options.review_budget is not None:
                self._cap(options.review_budget)

    def tables(
        self, file: int, columns: Iterable[tuple[int, Mapping[str, pa.Array]]], layout: OutputLayout
    ) -> Iterator[pa.Table]:
        """The output rows of one input, given its columns in batches."""
        scores = self._database.execute(
            """
            SELECT CASE WHEN p_fake >= :threshold THEN 'fake' WHEN p_fake < :threshold THEN 'real' END,
                p_fake, similarity, status, error, :model, reasons IS NOT NULL, reasons, priority, name,
                picture_hash, match_id, match_label, match_score
            FROM results CROSS JOIN members USING (file, row) CROSS JOIN repost_groups USING (name)
            WHERE file = :file ORDER BY row
            """,
            {"threshold": self.threshold, "model": self._model_id, "file": file},
        )
        for count, arrays in columns:
            if len(batch := scores.fetchmany(count)) < count:
                raise SaanError("An input gained rows while it was being scored. Run again.")
            yield layout.join(arrays, batch)
        if scores.fetchone():
            raise SaanError("An input lost rows while it was being scored. Run again.")

    def _find_groups(self) -> None:
        self._database.execute("DROP TABLE IF EXISTS members")
        self._database.execute(
            "CREATE TABLE members (file, row, name, draw, PRIMARY KEY (file, row)) WITHOUT ROWID"
        )
        self._database.executemany("INSERT INTO members VALUES (?, ?, ?, ?)", self._members())

    def _members(self) -> Iterator[tuple[int, int, str, float]]:
        rows = self._database.execute("""
            SELECT claim, picture_hash, picture_sketch, file, row, iif(claim IS NULL, key, '')
            FROM results JOIN files USING (file) ORDER BY claim, picture_hash
        """)
        for claim, same_claim in groupby(rows, lambda row: row[0]):
            leaders = deque[tuple[int, str]](maxlen=_PICTURES_COMPARED)
            bits = _SAME_PICTURE_BITS_WITHOUT_WORDS if claim == _NO_CLAIM else _SAME_PICTURE_BITS
            for picture, same_picture in groupby(same_claim, lambda row: row[1]):
                leader = None
                for _, _, sketch, file, row, file_key in same_picture:
                    leader = leader or (sketch and _leader(leaders, int.from_bytes(sketch), picture, bits))
                    # A failed row is a group of its own.
                    name = hashlib.sha256(
                        repr((claim, leader) if claim else (file_key, row)).encode()
                    ).hexdigest()
                    yield file, row, name[:16], int(name[16:24], 16) / 2**32

    def _rank(self, limits: dict[str, float | None]) -> None:
        reasons = " || ".join(f"iif(max({test}), '{reason},', '')" for reason, test, _ in _REASONS)
        urgency = " + ".join(f"iif(max({test}), {weight}, 0)" for _, test, weight in _REASONS)
        self._database.execute("DROP TABLE IF EXISTS repost_groups")
        self._database.execute(
            "CREATE TABLE repost_groups (name PRIMARY KEY, reasons, priority) WITHOUT ROWID"
        )
        self._database.create_function("reach", 1, lambda posts: 1 + math.log10(posts))
        self._database.execute(
            f"""
            INSERT INTO repost_groups
            SELECT name, nullif(rtrim({reasons}, ','), ''),
                ({urgency} + ifnull(max(p_fake), 0)) * reach(count())
            FROM results JOIN members USING (file, row) GROUP BY name
            """,
            limits,
        )

    def _cap(self, budget: int) -> None:
        self._database.execute(
            """
            UPDATE repost_groups SET reasons = NULL WHERE name IN (
                SELECT name FROM repost_groups WHERE reasons IS NOT NULL
                ORDER BY name IN (
                    SELECT name FROM repost_groups WHERE reasons LIKE '%audit' ORDER BY name LIMIT :audits
                ) DESC, priority DESC, name
                LIMIT -1 OFFSET :budget
            )
            """,
            {"budget": budget, "audits": int(budget * _AUDIT_SHARE_OF_BUDGET)},
        )


def _leader(leaders: deque[tuple[int, str]], sketch: int, picture: str, bits: int) -> str:
    """The first picture seen with this claim of which this one is a copy, or else this one."""
    for other, leader in leaders:
        if (other ^ sketch).bit_count() <= bits:
            return leader
    leaders.append((sketch, picture))
    return picture
