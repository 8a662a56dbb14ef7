"""Worker processes, since Python's threads share one interpreter lock and cannot keep up with a GPU.

A thread has its own pipes to a worker. A process pool would pass all results through one thread.
"""

import pickle
import subprocess
import sys
import weakref
from collections.abc import Callable, Sequence
from contextlib import suppress
from queue import LifoQueue
from typing import IO, Any, TypeVar

from saan.errors import SaanError
from saan.processes import module_command, module_environment

Item = TypeVar("Item")
Done = TypeVar("Done")

# Fewer items are not worth a process's start, or the copying.
_LEAST_ITEMS = 8


class Workers:
    """At most `count` processes, each started when it is first needed. Any thread may call `run`."""

    def __init__(self, count: int) -> None:
        self._count = count
        self._idle = LifoQueue[_Worker | None]()
        for _ in range(count):
            self._idle.put(None)

    def run(self, function: Callable[[Sequence[Item]], Done], items: Sequence[Item]) -> Done:
        """`function(items)`, here or in a worker. Its module must not import torch, which takes seconds."""
        if not self._count or len(items) < _LEAST_ITEMS:
            return function(items)
        worker = self._idle.get()
        try:
            worker = worker or _Worker()
            answer = worker.call(function, items)
        except BaseException:
            worker = None  # It may have ended, or be in the middle of an answer.
            raise
        finally:
            self._idle.put(worker)
        if isinstance(answer, Exception):
            raise answer
        return answer


class _Worker:
    def __init__(self) -> None:
        self._process = subprocess.Popen(
            module_command(__name__),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=module_environment(),
            # Ctrl-C is for the parent. A worker ends when its input does.
            start_new_session=True,
        )
        weakref.finalize(self, _stop, self._process)

    def call(self, function: Callable[[Any], Done], argument: object) -> Done | Exception:
        requests, answers = self._process.stdin, self._process.stdout
        assert requests and answers
        try:
            _send((function, argument), requests)
            return pickle.load(answers)
        except (BrokenPipeError, EOFError, pickle.UnpicklingError) as error:
            _stop(self._process)
            raise SaanError(
                f"A worker process ended with status {self._process.returncode}. "
                "The system may have run out of memory."
            ) from error


def _stop(process: subprocess.Popen[bytes]) -> None:
    with suppress(BrokenPipeError), process:
        process.kill()


def _send(message: object, pipe: IO[bytes]) -> None:
    pipe.write(pickle.dumps(message, pickle.HIGHEST_PROTOCOL))
    pipe.flush()


def _serve() -> None:
    """Until the input ends, which raises."""
    while True:
        function, argument = pickle.load(sys.stdin.buffer)
        try:
            answer = function(argument)
        except Exception as error:
            answer = error
        _send(answer, sys.stdout.buffer)


if __name__ == "__main__":
    _serve()
