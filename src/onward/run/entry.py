"""The way into the engine, for the `playbook` command and for workflow jobs."""

import gc
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from onward.timing import clock
from onward.transport.parking import Lot

if TYPE_CHECKING:
    from onward.journal.runs.journal import Journal


@dataclass(frozen=True)
class Summary:
    exit_code: int
    artifacts: dict[str, Any] = field(default_factory=dict)  # The `set_stats` data that is not per host.
    hidden_artifacts: frozenset[str] = frozenset()  # The keys among them that were set under `no_log`.
    secrets: frozenset[str] = frozenset()  # What the run masked in its output.
    has_progressed: bool = False  # Some task succeeded or was skipped.


def preload() -> None:
    """Import the engine. This reads `ansible.cfg` and the environment, once for the process and its forks."""
    gc.disable()  # Imports make no garbage, and scanning their objects again and again is a tenth of the start.
    import onward.upstream.startup  # noqa: I001
    import onward.run.journaled
    import onward.run.playbooks  # noqa: F401

    gc.freeze()
    gc.set_threshold(100_000, 10, 10)
    gc.enable()


def run_playbook(
    arguments: Sequence[str],
    *,
    data: Mapping[str, Any] | None = None,
    secrets: Iterable[str] = (),
    hosts: Callable[[list[str]], list[str]] | None = None,
    lot: Lot | None = None,
    journal: "Journal | None" = None,
) -> Summary:
    """Run with `ansible-playbook`'s arguments, once per process and on its main thread.

    `data` are extra vars that are never templated. `secrets` are masked in the output. `hosts` gets the names of
    all hosts and returns those to keep. `lot` has the agents that an earlier run parked, and gets this one's.
    `journal` records the run, and may hold an earlier one to resume.
    """
    preload()
    from onward.run import playbooks
    from onward.upstream import reading
    from onward.upstream import secrets as masking
    from onward.upstream.api import display, flag
    from onward.upstream.startup import run_command_line

    def add_flags(parser: Any) -> None:
        playbooks.add_flags(parser)
        parser.add_argument("--profile", action="store_true", help="show where the run's time went, by task")

    clock.restart()
    masking.register([*secrets, *(journal.history.secrets if journal and journal.history else ())])
    reading.loaded.clear()
    launch = playbooks.Launch(dict(data or {}), hosts, Lot() if lot is None else lot, journal)
    exit_code = run_command_line(arguments, launch.executor, add_flags)
    sys.stdout.flush()
    if flag("profile"):
        display.display(clock.report(is_warm=lot is not None and lot.is_inherited), stderr=True)
    sys.stderr.flush()
    has_progressed = bool(launch.session and (launch.session.stats.ok or launch.session.stats.skipped))
    return Summary(exit_code, *launch.artifacts(), masking.known(), has_progressed)
