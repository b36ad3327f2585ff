"""The limit on how often one caller may ask, so that a script in a loop leaves the server to the others."""

import math
import time
from collections import Counter

from onward.jobs import environment
from onward.workflow.problems import Refused

MINUTE = 60


class Throttled(Refused):
    def __init__(self, reason: str, seconds: float) -> None:
        self.seconds = math.ceil(seconds)
        super().__init__(f"{reason}. Try again in {self.seconds} seconds")


class Meter:
    """Counts requests by the minute. Only the event loop's thread uses it."""

    def __init__(self) -> None:
        self._most = environment.requests_per_minute()
        self._counts: Counter[str] = Counter()
        self._ends = -math.inf

    def count(self, caller: str) -> None:
        if (now := time.monotonic()) >= self._ends:
            self._counts, self._ends = Counter(), now + MINUTE
        self._counts[caller] += 1
        if self._counts[caller] > self._most:
            raise Throttled(f"{caller} is past the limit of {self._most:,} requests a minute", self._ends - now)
