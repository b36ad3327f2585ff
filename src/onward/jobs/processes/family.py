"""Hands the local connection's agent from job to job. Starting one takes longer than all else in a short job.

Only the jobs of one launch that have no credential form a family, and an agent never leaves its family.
"""

import contextlib
import hashlib
import os
import resource
import select
import socket
import time

from onward.transport.parking import Lot
from onward.transport.route import LOCAL, Route

WAIT_SECONDS = 5.0
END_SECONDS = 0.5


class FamilyLot(Lot):
    def __init__(self, family: str) -> None:
        super().__init__(WAIT_SECONDS if family else 0)
        self._family = family

    def key_of(self, route: Route) -> str | None:
        """The key holds all that a new agent would inherit from this job and not from the fork server."""
        if not self.seconds or route.machine != LOCAL or route.becomes:
            return None
        inherited = route.key, os.getcwd(), sorted(os.environb.items()), resource.getrlimit(resource.RLIMIT_NOFILE)
        return f"{self._family} {hashlib.sha256(ascii(inherited).encode()).hexdigest()}"


def lot_of(family: str, waiting: Lot) -> Lot:
    """Move a family's agents to a lot of its own. The family with no name has none, and leaves none."""
    lot = FamilyLot(family)
    for parked in waiting.take_all(lambda each: each.key.partition(" ")[0] == family):
        lot.put(parked)
    return lot


def dismiss(waiting: Lot) -> None:
    """End the agents and wait for that, so that none outlives the command."""
    deadline = time.monotonic() + END_SECONDS
    for parked in waiting.take_all(lambda _: True):
        requests, errors = parked.descriptors
        os.close(requests)
        select.select([errors], [], [], max(0, deadline - time.monotonic()))
        os.close(errors)


def hand_back(lot: Lot, fork_server: socket.socket) -> None:
    with contextlib.suppress(OSError):  # Then they end with this process.
        lot.send(fork_server)
