"""A scan's hold on its bank. Only a scan with a bank imports the signals, and OpenCV with them."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING

from saan.bank.opening import open_for_scan
from saan.encoders.runtime import Runtime, make_runtime
from saan.inference.options import ScoreOptions

if TYPE_CHECKING:
    from saan.bank.matcher import Matcher


@contextmanager
def one_state_of_the_bank(
    options: ScoreOptions, *, is_local: bool, show_progress: bool
) -> Iterator[tuple[ScoreOptions, str]]:
    """The options under which every worker sees the bank as it is now, and a token for that state."""
    if not options.bank:
        yield options, ""
        return
    # With Ray, the device may be one that only the workers have.
    here = options if is_local else replace(options, device="cpu", precision="auto")
    with open_for_scan(
        options.bank, make_runtime(here, options.pictures, show_progress=show_progress)
    ) as bank:
        yield replace(options, bank_revision=bank.revision), bank.token


def open_matcher(options: ScoreOptions, runtime: Runtime, resources: ExitStack) -> "Matcher":
    from saan.bank.matcher import Matcher
    from saan.bank.signals.signal import Thresholds

    assert options.bank
    bank = resources.enter_context(open_for_scan(options.bank, runtime, options.bank_revision))
    return Matcher(bank, runtime.hardware, Thresholds(options.match_threshold, options.claim_threshold))
