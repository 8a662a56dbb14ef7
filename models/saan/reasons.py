"""Each reason for review. The command line lists them, so this module imports nothing heavy."""

from typing import NamedTuple


class Reason(NamedTuple):
    # As the page and `explain` put it.
    words: str
    # The SQL that finds it in a row of the journal. None for one that budget.py or audits.py gives.
    test: str | None
    can_be_skipped: bool = False


REASONS = {
    # A true picture under a claim that nobody has checked is the commonest kind of fake.
    "bank_match": Reason("known picture", "picture_strength > 0 OR reuses_picture"),
    "claim_match": Reason("checked claim", "claim_strength > 0"),
    "old_picture": Reason("old picture under a new claim", "earlier_use IS NOT NULL", True),
    "labelled_fake": Reason("labelled fake", "is_fake(p_fake)"),
    "uncertain": Reason("close call", "p_fake BETWEEN :low AND :high", True),
    "text_far_from_picture": Reason(
        "words do not fit the picture", "similarity < :far AND ifnull(p_claim, 1) >= 0.5", True
    ),
    "model_unfit": Reason("unfamiliar to the model", "unfit", True),
    "failed": Reason("could not be read", "status = 'failed'", True),
    "spreading": Reason("spreading in many wordings", None, True),
    "next_likeliest": Reason("next most suspect", None),
    "audit": Reason("random spot check", None),
}
SIDE_REASONS = tuple(name for name, reason in REASONS.items() if reason.can_be_skipped)
