"""Errors whose messages are written for the user."""


class SaanError(Exception):
    """The job cannot run."""


class OutputBusyError(SaanError):
    """Another run holds this output."""


class UnreadableFileError(SaanError):
    """An input is cut off, damaged or out of reach."""


class ColumnError(SaanError):
    """An input lacks a column, or has several that could be it."""


class WorkerLostError(SaanError):
    """An engine broke off, and may finish the rest if it is started again."""


class RowError(Exception):
    """One post cannot be scored. `retryable` says that a later try may succeed."""

    def __init__(self, reason: str, detail: str = "", *, retryable: bool = False) -> None:
        # Scored files are searched for the part before the colon, so a reason holds none.
        super().__init__(reason, detail[:300])
        self.reason, self.detail, self.retryable = reason, detail[:300], retryable

    def __str__(self) -> str:
        return f"{self.reason}: {self.detail}" if self.detail else self.reason

    def detached(self) -> "RowError":
        """A copy without the traceback, whose frames keep a picture's bytes alive."""
        return RowError(self.reason, self.detail, retryable=self.retryable)
