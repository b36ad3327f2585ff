"""The agents of one run: started on first use, shared by equal routes, and replaced when they go stale."""

import contextlib
import io
import re
import resource
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from onward import fibers
from onward.agent import wire
from onward.agent.wire import Frame, Header
from onward.transport import bootstrap
from onward.transport.link import Link
from onward.transport.parking import MAX_AGE_SECONDS, Lot, Parked
from onward.transport.retries import Retries
from onward.transport.route import LOCAL, Bundle, NotStarted, RequestFailed, Route, start_seconds

WANTS_TERMINAL = re.compile(rb"must have a tty|terminal is required|no tty present|from a terminal|must be a tty")


@dataclass(eq=False)
class _Agent:
    route: Route
    started: fibers.Future[Link] = field(default_factory=fibers.Future)
    link: Link | None = None
    lasting_key: str | None = None
    users: int = 0
    hosts: set[str] = field(default_factory=set)


@dataclass(frozen=True)
class ModuleCall:
    request: Header
    parameters: bytes
    bundle: Bundle
    files: Mapping[str, bytes | Path] = field(default_factory=dict)
    may_change: bool = True
    may_edit_accounts: bool = True


class Pool:
    def __init__(self, core: Callable[[], Bundle], forks: int, run: str, lot: Lot) -> None:
        self.round_trips: dict[str, float] = {}
        self._lot = lot
        self._core = core
        self._run = run
        self._agents: dict[Route, _Agent] = {}
        self._on_machine: defaultdict[str, set[_Agent]] = defaultdict(set)
        self._closing: dict[fibers.Fiber[int | None], str] = {}
        self._need_terminal: set[Route] = set()
        self._logins = 0  # Under way.
        # An agent takes two descriptors, and each running task may take a few more.
        descriptors = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
        self._capacity = max(forks, (descriptors - 64 - 6 * forks) // 2 - len(lot))

    def call(self, host: str, route: Route, request: Header, body: bytes = b"") -> Frame:
        with self._use(host, route) as link:
            return link.call(request, body)

    def run_module(self, host: str, route: Route, call: ModuleCall) -> Frame:
        """Run a module once. It is sent again only after the agent has said that it did not run it."""
        if call.may_edit_accounts:
            self.close_service_accounts(route)
        for _ in range(8):
            with self._use(host, route) as link:
                _stage_files(link, call)
                answer = link.call(call.request, call.parameters)
                self.round_trips[host] = link.round_trip
                match answer[0].get("refused"):
                    case None | "ledger" | "unexpected" | "unsettled":
                        return answer
                    case "bundle":
                        _install(link, call.bundle)
                    case _:
                        self._retire(lambda agent: agent.link is link, route.machine)
        raise RequestFailed("the host's accounts, settings or Python packages keep changing")

    def close_service_accounts(self, route: Route) -> None:
        """End other unprivileged users' agents on the host: `userdel` and `usermod` fail while one runs."""

        def is_in_the_way(agent: _Agent) -> bool:
            other = agent.route
            is_other_user = other != route and (other.becomes or other.login != route.login)
            return is_other_user and agent.link is not None and agent.link.hello.get("uid") != 0

        self._close_parked(route.machine, besides_login=route.login)
        self._retire(is_in_the_way, route.machine)
        self._await_closing(route.machine)

    def reset(self, machine: str) -> None:
        """End the host's agents, so that its next task logs in again."""
        self._close_parked(machine)
        self._retire(lambda agent: True, machine)
        self._await_closing(machine)

    def release(self, hosts: set[str]) -> None:
        """End the agents that no other hosts have used."""
        self._retire(lambda agent: agent.hosts <= hosts)

    def close(self) -> None:
        idle = [agent for agent in self._agents.values() if agent.lasting_key and not agent.users]
        fibers.for_each(idle, self._park, len(idle))
        for agent in self._agents.values():
            agent.users = 0
        self._retire(lambda agent: True)
        self._await_closing(None)

    def _park(self, agent: _Agent) -> None:
        link, route, seconds = agent.link, agent.route, self._lot.seconds
        if not link or (link.forwards_agent and route.machine != LOCAL):
            return
        if route.becomes and link.hello.get("uid") != 0:
            return  # A service account's agent would make `userdel` fail for whoever comes next.
        agent.link = None
        if descriptors := link.park(seconds):
            expires = min(time.time() + seconds, link.started + MAX_AGE_SECONDS)
            hello = {"uid": 0 if link.hello.get("uid") == 0 else None, "has_core": True}
            key = str(agent.lasting_key)
            self._lot.put(Parked(key, route.machine, route.login, hello, link.started, expires, descriptors))

    def _close_parked(self, machine: str, besides_login: str | None = None) -> None:
        for parked in self._lot.take_all(lambda each: each.machine == machine and each.login != besides_login):
            link = Link(parked.descriptors, 0)
            link.hello = parked.hello
            self._closing[fibers.Fiber(link.close)] = machine

    @contextlib.contextmanager
    def _use(self, host: str, route: Route) -> Iterator[Link]:
        agent = self._acquire(route)
        agent.hosts.add(host)
        try:
            yield agent.started.wait()
        finally:
            agent.users -= 1
            if self._agents.get(route) is not agent:
                self._close_if_unused(agent)

    def _acquire(self, route: Route) -> _Agent:
        while (agent := self._agents.get(route)) and agent.link and not agent.link.is_responsive():
            self._forget(agent)
        if agent is None:
            self._make_room()
            self._agents[route] = agent = _Agent(route)
            self._on_machine[route.machine].add(agent)
            fibers.Fiber(lambda: self._start(agent))
        agent.users += 1
        return agent

    def _make_room(self) -> None:
        # Tasks visit hosts in a cycle, so the newest idle agent is the one that is needed last.
        idle = (agent for agent in reversed(self._agents.values()) if not agent.users)
        if len(self._agents) >= self._capacity and (newest := next(idle, None)):
            self._forget(newest)

    def _start(self, agent: _Agent) -> None:
        try:
            route = agent.route
            agent.lasting_key = self._lot.key_of(route)
            parked = self._lot.take(agent.lasting_key)
            agent.link = link = (parked and Link.resume(parked, self._run, route.timeout)) or self._connect(route)
            if not link.hello.get("has_core"):
                _install(link, self._core())
            agent.started.set(link)
        except Exception as error:
            agent.started.fail(error)
            self._forget(agent)

    def _connect(self, route: Route) -> Link:
        settings = {"core": self._core().digest, "run": self._run, "become": route.becomes}
        program = bootstrap.program(settings | {"keeps_ledger": route.machine != LOCAL})
        retries = Retries(route.retries)
        while True:
            terminal, was_crowded = route in self._need_terminal, self._logins > 0
            self._logins += 1
            try:
                with route.open(bootstrap.python_arguments(len(program)), terminal) as command:
                    link = Link.start(command, program, route.timeout)
                    link.await_hello(start_seconds(route))
                    return link
            except NotStarted as error:
                if not terminal and WANTS_TERMINAL.search(error.stdout + error.stderr):
                    self._need_terminal.add(route)
                    continue
                if (pause := retries.pause_after(error, was_crowded or self._logins > 1)) is None:
                    raise
            finally:
                self._logins -= 1
            fibers.sleep(pause)

    def _retire(self, is_chosen: Callable[[_Agent], bool], machine: str | None = None) -> None:
        for agent in list(filter(is_chosen, self._on_machine[machine] if machine else self._agents.values())):
            self._forget(agent)

    def _forget(self, agent: _Agent) -> None:
        """Give the agent no new work, and close it once the requests that it has are answered."""
        if self._agents.get(agent.route) is agent:
            del self._agents[agent.route]
            self._on_machine[agent.route.machine].remove(agent)
        self._close_if_unused(agent)

    def _close_if_unused(self, agent: _Agent) -> None:
        if agent.link and agent.users <= 0:
            link, agent.link = agent.link, None
            self._closing[fibers.Fiber(link.close)] = agent.route.machine

    def _await_closing(self, machine: str | None) -> None:
        for fiber, place in list(self._closing.items()):
            if fiber.done or machine in (None, place):
                fiber.wait()
                self._closing.pop(fiber, None)


def _install(link: Link, bundle: Bundle) -> None:
    link.call({"op": "bundle", "digest": bundle.digest}, bundle.archive())


def _stage_files(link: Link, call: ModuleCall) -> None:
    for name, content in call.files.items():
        header = {"op": "stage", "name": name, "staging": call.request["staging"]}
        with io.BytesIO(content) if isinstance(content, bytes) else content.open("rb") as file:
            link.send(header, file.read(wire.CHUNK))
            while link.alive and (chunk := file.read(wire.CHUNK)):
                link.send(header, chunk)
