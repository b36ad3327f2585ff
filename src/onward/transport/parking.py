"""Agents that wait between runs. A run takes them from the lot, and puts back those that may be used again."""

import contextlib
import json
import math
import os
import socket
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass

from onward.agent.wire import Header
from onward.transport.route import Route

MAX_AGE_SECONDS = 600  # Only a run that starts within this time of an agent may use it.
MAX_PARKED = 256


@dataclass(frozen=True)
class Parked:
    key: str  # What `Lot.key_of` gave for its route.
    machine: str
    login: str
    hello: Header
    started: float
    expires: float
    descriptors: tuple[int, ...]

    def close(self) -> None:
        """The agent ends with its input."""
        for fd in self.descriptors:
            os.close(fd)


class Lot:
    def __init__(self, seconds: float = 0) -> None:
        self.seconds = seconds
        self.is_inherited = False  # An earlier run has had it.
        self._parked: dict[str, Parked] = {}

    def __len__(self) -> int:
        return len(self._parked)

    @property
    def next_expiry(self) -> float:
        return min((each.expires for each in self._parked.values()), default=math.inf) - time.time() + time.monotonic()

    def key_of(self, route: Route) -> str | None:
        """Return the name that the route's agent has in this lot, or None if it must end with its run."""
        return route.lasting_key if self.seconds else None

    def put(self, parked: Parked) -> None:
        if parked.key in self._parked or len(self._parked) >= MAX_PARKED:
            parked.close()
        else:
            self._parked[parked.key] = parked

    def take(self, key: str | None) -> Parked | None:
        return self._parked.pop(key, None) if key else None

    def take_all(self, is_chosen: Callable[[Parked], bool]) -> list[Parked]:
        return [self._parked.pop(each.key) for each in list(filter(is_chosen, self._parked.values()))]

    def close_expired(self) -> None:
        for each in self.take_all(lambda each: each.expires <= time.time()):
            each.close()

    def close_all(self) -> None:
        while self._parked:
            self._parked.popitem()[1].close()

    def send(self, channel: socket.socket) -> None:
        """Hand every agent to the lot of another process, one datagram each."""
        for each in self._parked.values():
            socket.send_fds(channel, [json.dumps(asdict(each)).encode()], each.descriptors)
        self.close_all()

    def receive(self, channel: socket.socket) -> None:
        with contextlib.suppress(OSError):
            text, descriptors, *_ = socket.recv_fds(channel, 65536, 2)
            for fd in descriptors:
                os.set_inheritable(fd, False)
            parked = Parked(**json.loads(text) | {"descriptors": tuple(descriptors)})
            self.put(parked) if len(descriptors) == 2 else parked.close()
