"""Keeping glibc's heap both fast and small."""

import ctypes
import platform
import time

import torch

# What is given back must be faulted in again, which takes a few tenths of a second.
_SECONDS_BETWEEN_TRIMS = 20


class Heap:
    def __init__(self) -> None:
        # glibc gives back what each layer frees, to be faulted in again, until it has freed a larger block.
        torch.empty(30 * 2**20, dtype=torch.uint8)
        self._trimmed = time.monotonic()

    def trim_if_due(self) -> None:
        """Remembered features come to lie between the encoders' freed buffers, and so the heap would grow."""
        if time.monotonic() - self._trimmed > _SECONDS_BETWEEN_TRIMS and platform.libc_ver()[0] == "glibc":
            ctypes.CDLL(None).malloc_trim(0)
            self._trimmed = time.monotonic()
