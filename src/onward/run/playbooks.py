"""Runs playbooks: play after play, batch after batch, to the recap and the exit code."""

import argparse
import contextlib
import functools
import resource
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import Enum, IntEnum, auto
from pathlib import Path
from typing import Any

from onward.journal.debt import new_id
from onward.journal.runs.journal import Journal
from onward.play import batches
from onward.run import prompts, strategies
from onward.run.batch import Batch
from onward.run.debts.accounts import Accounts
from onward.run.interrupts import Interrupts
from onward.run.resume import preview
from onward.run.resume.journaling import Journaling
from onward.run.session import Session
from onward.run.tags import Watch
from onward.task import isolation
from onward.transport.parking import Lot
from onward.transport.pool import Pool
from onward.upstream import bundles, launching
from onward.upstream.api import AnsibleError, Host, Play, display, flag, settings
from onward.upstream.callbacks import Callbacks, NoCallbacks
from onward.upstream.plays import LoadedPlaybook
from onward.upstream.quick.templating import is_constant
from onward.upstream.variables import Variables
from onward.workflow.problems import Refused

LISTING_FLAGS = ("listhosts", "listtasks", "listtags", "syntax")


class Exit(IntEnum):
    OK = 0
    FAILED = 2
    UNREACHABLE = 4


class _Next(Enum):
    BATCH = auto()
    PLAY = auto()
    STOP = auto()


def add_flags(parser: argparse.ArgumentParser) -> None:
    """Add the flags that `ansible-playbook` lacks."""
    parser.add_argument(
        "--strict-never", action="store_true", help="refuse to run a `never` task that only an inherited tag selects"
    )


@dataclass
class Launch:
    """What a caller adds to the command line, and how it gets the run's data back."""

    data: dict[str, Any]
    hosts: Callable[[list[str]], list[str]] | None
    lot: Lot
    journal: Journal | None = None
    session: Session | None = None

    def executor(
        self, playbooks: Sequence[str], inventory: Any, variable_manager: Any, loader: Any, passwords: Any
    ) -> "Run":
        variable_manager.extra_vars.update(self.data)
        if self.hosts:
            launching.keep_hosts(inventory, self.hosts)
        return Run(self, playbooks, inventory, Variables(variable_manager), loader, passwords)

    def artifacts(self) -> tuple[dict[str, Any], frozenset[str]]:
        if self.session is None:
            return {}, frozenset()
        return launching.as_json(self.session.stats.custom.get("_run", {})), frozenset(self.session.hidden_stats)


@dataclass
class Run:
    launch: Launch
    names: Sequence[str]
    inventory: Any
    variables: Variables
    loader: Any
    passwords: dict[str, str | None]
    tags: Watch = field(default_factory=Watch)
    _journaling: Journaling | None = None

    def run(self) -> int | list[dict[str, Any]]:
        """Return the exit code, or the plays for ansible-core to list."""
        try:
            if any(map(flag, LISTING_FLAGS)):
                return [self._parse_only(name) for name in self.names]
            launching.add_module_paths()
            with Interrupts() as interrupts:
                return self._run_all(interrupts)
        except Refused as error:  # Such as a database of owed handlers that does not answer.
            raise AnsibleError(str(error)) from None
        finally:
            self.loader.cleanup_all_tmp_files()

    def _load(self, name: str) -> LoadedPlaybook:
        playbook = LoadedPlaybook(name, self.variables, self.loader)
        if name is self.names[0]:
            self.tags.before_run(playbook, self.names[1:], self.variables, self.loader)
        return playbook

    def _parse_only(self, name: str) -> dict[str, Any]:
        playbook = self._load(name)
        for play in playbook.plays:
            self._validate(playbook, play, None)
        return {"playbook": playbook.path, "plays": [] if flag("syntax") else playbook.plays}

    def _validate(self, playbook: LoadedPlaybook, play: Play, session: Session | None) -> None:
        playbook.enter(play)
        self.inventory.remove_restriction()
        prompts.ask_for_variables(play, playbook, self.variables, session)
        play.post_validate(playbook.templar(play))

    def _run_all(self, interrupts: Interrupts) -> int:
        exit_code, has_succeeded, journal = Exit.OK, False, self.launch.journal
        if journal:
            self._journaling = Journaling(journal, self.inventory, self.variables, self.loader, len(self.names))
        try:
            for name in self.names:
                with interrupts.prompt():
                    playbook = self._load(name)
                    _refuse_unsupported(playbook)
                session = self.launch.session = self.launch.session or self.open_session(
                    interrupts, Callbacks(self.loader, self.variables.extra_vars)
                )
                if self._journaling and self._journaling.history and name is self.names[0]:
                    walk_all = functools.partial(self._walk_all, session, playbook)
                    to_stderr = not session.callbacks.prints_for_people
                    preview.announce(self._journaling, self._journaling.history, walk_all, to_stderr)
                session.callbacks.send("v2_playbook_on_start", playbook.playbook)
                display.vv(f"{len(playbook.plays)} plays in {playbook.path}")
                exit_code = self._run_plays(session, playbook)
                _write_retry_file(session, playbook)
                session.callbacks.send("v2_playbook_on_stats", session.stats)
                if interrupts.stopping:
                    raise KeyboardInterrupt
                if exit_code:
                    break
            has_succeeded = not exit_code
        finally:
            isolation.kill_all()
            if self._journaling:
                self._journaling.recorder.close(has_succeeded)
            if opened := self.launch.session:
                opened.pool.close()
                opened.accounts.close()
                opened.accounts.report(to_stderr=not opened.callbacks.prints_for_people)
        if not exit_code:
            self.tags.warn_of_unknown_tags()
        if session.start_at is not None:
            display.error(
                f'No matching task "{session.start_at}" found. Note: --start-at-task can only follow static includes.'
            )
        return int(exit_code)

    def _walk_all(self, session: Session, first: LoadedPlaybook) -> None:
        session.callbacks, session.asks_before_each_task = NoCallbacks(), False
        self._run_plays(session, first)
        for name in self.names[1:]:
            self._run_plays(session, self._load(name))

    def open_session(self, interrupts: Interrupts, callbacks: Callbacks) -> Session:
        forks = flag("forks") or 5
        _make_room_for_descriptors(len(self.inventory.hosts), forks)
        run = new_id()
        pool = Pool(bundles.core, forks, run, self.launch.lot)
        accounts = Accounts(run, pool, self.inventory, self.variables)
        shared = (self.loader, self.inventory, self.variables, self.passwords, callbacks, pool, accounts, interrupts)
        return Session(*shared, self.tags, self._journaling, forks, flag("start_at_task"), bool(flag("step")))

    def _run_plays(self, session: Session, playbook: LoadedPlaybook) -> Exit:
        exit_code = Exit.OK
        session.plays = {key: play for play, key in playbook.keys.items()}
        if session.journaling:
            session.journaling.begin_playbook(playbook)
        for play in playbook.plays:
            if session.interrupts.stopping:
                break
            self._validate(playbook, play, session)
            session.standing.unreachable |= session.standing.given_up
            all_batches = _batches(play, self.inventory.get_hosts(play.hosts, order=play.order))
            if not all_batches:
                session.callbacks.send("v2_playbook_on_play_start", play)
                session.callbacks.send("v2_playbook_on_no_hosts_matched")
            for hosts in all_batches:
                exit_code, after = self._run_batch(session, playbook, play, hosts)
                if len(all_batches) > 1:
                    session.pool.release({host.name for host in hosts})
                if after is _Next.STOP or session.interrupts.stopping:
                    return exit_code
                if after is _Next.PLAY:
                    break
                session.standing.given_up |= session.standing.unreachable
        return exit_code

    def _run_batch(
        self, session: Session, playbook: LoadedPlaybook, play: Play, hosts: Sequence[Host]
    ) -> tuple[Exit, _Next]:
        standing = session.standing
        gone_before = standing.failed | standing.unreachable
        self.inventory.restrict_to_hosts(list(hosts))
        with contextlib.closing(Batch(session, playbook.copy_for_batch(play), playbook.keys[play], hosts)) as batch:
            if not strategies.strategy_of(batch.play)(batch):
                return Exit.FAILED, _Next.STOP
        exit_code = Exit.UNREACHABLE if standing.unreachable else Exit.FAILED if standing.failed else Exit.OK
        if batch.scheduler.play_ended:
            return exit_code, _Next.PLAY
        all_have_just_left = len((standing.failed | standing.unreachable) - gone_before) == len(hosts)
        return exit_code, _Next.STOP if all_have_just_left else _Next.BATCH


def _batches(play: Play, hosts: Sequence[Host]) -> list[Sequence[Host]]:
    try:
        return batches.split(hosts, play.serial)
    except (TypeError, ValueError):
        raise AnsibleError("`serial` must be a number, a percentage or a list of these.", obj=play.get_ds()) from None


def _refuse_unsupported(playbook: LoadedPlaybook) -> None:
    """Refuse what cannot be honoured now, before any host is contacted."""
    for play in playbook.plays:
        if is_constant(play.strategy):
            strategies.strategy_of(play)


def _make_room_for_descriptors(hosts: int, forks: int) -> None:
    """Local commands inherit the limit, so it is raised only if the inventory needs that."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = 4 * hosts + 6 * forks + 64
    if soft != resource.RLIM_INFINITY and wanted > soft:
        with contextlib.suppress(ValueError, OSError):
            resource.setrlimit(
                resource.RLIMIT_NOFILE, (wanted if hard == resource.RLIM_INFINITY else min(wanted, hard), hard)
            )


def _write_retry_file(session: Session, playbook: LoadedPlaybook) -> None:
    names = sorted(session.standing.failed | session.standing.unreachable)
    if not (settings.RETRY_FILES_ENABLED and names):
        return
    source = Path(playbook.path).absolute()
    path = Path(settings.RETRY_FILES_SAVE_PATH or source.parent, f"{source.stem}.retry")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(f"{name}\n" for name in names))
    except OSError as error:
        display.warning(f"Could not create retry file '{path}'.\n\t{error}")
    else:
        display.display(f"\tto retry, use: --limit @{path}\n")
