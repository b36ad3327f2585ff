"""What all plays of one run share."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from onward.play.scheduler import Standing
from onward.run.debts.accounts import Accounts
from onward.run.interrupts import Interrupts
from onward.run.tags import Watch
from onward.transport.pool import Pool
from onward.upstream.api import AggregateStats, Play
from onward.upstream.callbacks import Callbacks
from onward.upstream.variables import Variables

if TYPE_CHECKING:
    from onward.run.resume.journaling import Journaling


@dataclass
class Session:
    loader: Any
    inventory: Any
    variables: Variables
    passwords: dict[str, str | None]
    callbacks: Callbacks
    pool: Pool
    accounts: Accounts
    interrupts: Interrupts
    tags: Watch
    journaling: "Journaling | None"
    forks: int
    start_at: str | None  # Until a task of that name is found.
    asks_before_each_task: bool
    stats: AggregateStats = field(default_factory=AggregateStats)
    hidden_stats: set[str] = field(default_factory=set)
    standing: Standing = field(default_factory=Standing)
    plays: dict[str, Play] = field(default_factory=dict)  # Those of the running playbook, by their keys.
