"""What one running server knows."""

import threading
from dataclasses import dataclass, field
from pathlib import Path

from onward.jobs import audit, home
from onward.jobs.scheduler import Scheduler
from onward.jobs.sources.project import Checkouts
from onward.jobs.store import Store
from onward.server.identity.passwords import Checker
from onward.server.identity.rates import Meter
from onward.server.live import Hub
from onward.workflow import files
from onward.workflow.model import Configuration


@dataclass
class Site:
    project: Path
    scheduler: Scheduler
    hosts: frozenset[str]
    """The names that it answers to."""
    url: str
    """Where people reach it, if that is not where it listens."""
    hub: Hub
    passwords: Checker = field(default_factory=Checker)
    requests: Meter = field(default_factory=Meter)
    stopping: threading.Event = field(default_factory=threading.Event)

    @property
    def store(self) -> Store:
        return self.scheduler.store

    @property
    def owner(self) -> str:
        return home.WORKERS if self.store.is_shared else home.server_of(str(self.project))

    def configuration(self) -> Configuration:
        return files.read_configuration(self.project)[0]

    def checkouts(self, *, fetch: bool = False) -> Checkouts:
        return Checkouts(self.project, fetch=fetch, jobs=self.store)

    def record(self, username: str, action: str, subject: str, detail: str = "") -> None:
        with self.store.writing() as session:
            audit.record(session, username, action, subject, detail)
