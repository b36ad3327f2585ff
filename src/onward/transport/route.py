"""What the transport is told: how to reach an agent, what to send it, and how that can fail."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Protocol

LOCAL = "local"  # The controller, as a route's machine.
NO_FORWARDING = b"<onward-no-ssh-agent>"  # A login that has no forwarded ssh-agent prints this.


@dataclass(frozen=True)
class Command:
    """A local process whose standard input and output lead to a shell command on the host."""

    argv: list[str]
    environment: dict[str, str] | None = None
    pass_fds: tuple[int, ...] = ()
    own_session: bool = True
    local_terminal: bool = False
    cwd: str | None = None
    # Gets standard output and error so far and returns what to type, such as the become password. It may raise.
    converse: Callable[[bytes, bytes], bytes | None] = field(default=lambda stdout, stderr: None)


class Route(Protocol):
    """The way to one user and interpreter on one host. Equal routes share an agent."""

    @property
    def key(self) -> str:
        """All that makes the route what it is. It may hold a password."""

    @property
    def machine(self) -> str:
        """The same for all routes to one host."""

    @property
    def login(self) -> str: ...

    @property
    def becomes(self) -> bool: ...

    @property
    def timeout(self) -> int:
        """The connection timeout, in seconds."""

    @property
    def retries(self) -> int:
        """How often a failed connection is tried again."""

    @property
    def lasting_key(self) -> str | None:
        """Equal from run to run while the settings are. None if the agent must end with its run."""

    def open(self, python_arguments: list[str], terminal: bool) -> AbstractContextManager[Command]:
        """Return the command that starts the host's Python. Leaving the context frees a password's pipe."""


def start_seconds(route: Route) -> int:
    """Return how long a login may take. ssh's own time-out ends with the handshake, and skips a shared connection.

    Without a become prompt to wait for, the default is sshd's `LoginGraceTime`, which leaves time for a second factor.
    """
    return 2 * route.timeout + 2 if route.becomes else 10 * route.timeout + 20


class Bundle(Protocol):
    """Module code that hosts cache by its digest."""

    @property
    def digest(self) -> str: ...

    def archive(self) -> bytes:
        """Return the files as a zip archive."""


class NotStarted(Exception):
    """The command ended or timed out before the agent answered. Nothing was run."""

    def __init__(self, status: int | None, stdout: bytes, stderr: bytes) -> None:
        super().__init__(status, stdout, stderr)
        self.status = status  # None after a time-out
        self.stdout = stdout
        self.stderr = stderr


class LinkLost(Exception):
    """The agent stopped answering. The request may have taken effect, so it must not be sent again."""


class RequestFailed(Exception):
    """The agent could not do what was asked, for example write a file."""
