"""Ctrl-C and SIGTERM. The first starts nothing new and lets running tasks end; the second stops them at once."""

import contextlib
import os
import signal
from collections.abc import Iterator
from types import FrameType
from typing import Any, Self

NOTICE = b"\nStopping once the running tasks have ended. Interrupt again to stop them now.\n"


class Interrupts:
    def __init__(self) -> None:
        self.stopping = False
        self.running_tasks = 0
        self._prompting = False
        self._previous: dict[int, Any] = {}

    def __enter__(self) -> Self:
        self._previous = {number: signal.signal(number, self._on_signal) for number in (signal.SIGINT, signal.SIGTERM)}
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self._previous.items():
            signal.signal(number, handler)

    @contextlib.contextmanager
    def prompt(self) -> Iterator[None]:
        """While the run waits for the user there is nothing to let finish, so one interrupt is enough."""
        self._prompting = True
        try:
            yield
        finally:
            self._prompting = False

    def _on_signal(self, number: int, frame: FrameType | None) -> None:
        was_stopping, self.stopping = self.stopping, True
        if was_stopping:
            raise KeyboardInterrupt
        if self.running_tasks:
            os.write(2, NOTICE)  # Not through sys.stderr, which this handler may have interrupted.
        elif self._prompting:
            raise KeyboardInterrupt
