"""When a connection that failed before its agent started is tried again. Nothing has run, so it is always safe."""

import random
import re
from dataclasses import dataclass

from onward.transport.route import NotStarted

SSH_FAILED = 255
MAX_PAUSE_SECONDS = 30
TRIES_IN_A_CROWD = 8
# ControlPersist ran out at the very moment when the shared connection was asked for a session.
MASTER_ENDED = b"mux_client_hello_exchange: write packet: Broken pipe"
# Past `MaxStartups` logins at once, by default 10, sshd hangs up on some. A jump host sees those of every host.
# ssh names no address if it was a jump host or a proxy that gave up, which has other causes.
HUNG_UP = re.compile(rb"Connection (closed|reset) by (?!UNKNOWN)\S+ port \d+")


@dataclass
class Retries:
    """The tries of one connection."""

    allowed: int  # Ansible's `reconnection_retries`.
    _failures: int = 0
    _turned_away: int = 0
    _master_has_ended: bool = False

    def pause_after(self, error: NotStarted, was_crowded: bool) -> float | None:
        """Return the seconds until the next try, or None to give up. `was_crowded`: other logins were under way."""
        if error.status not in (SSH_FAILED, None):
            return None
        if MASTER_ENDED in error.stderr and not self._master_has_ended:
            self._master_has_ended = True
            return 0
        if was_crowded and HUNG_UP.search(error.stderr) and self._turned_away < TRIES_IN_A_CROWD:
            self._turned_away += 1
            return random.uniform(0.1, 0.5 * self._turned_away)
        if self._failures < self.allowed:
            self._failures += 1
            return float(min(2 ** (self._failures - 1) - 1, MAX_PAUSE_SECONDS))
        return None
