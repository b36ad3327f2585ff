"""One workflow job on its way through the graph: told what ended, it says what starts. No I/O and no clock.

All state follows from the plan and one `NodeRun` for each node, so any process can pick a job up from the store.
The rest are tallies, which make ending a node cost only as much as its own links.
"""

import heapq
from collections import Counter
from collections.abc import Mapping

from msgspec import Struct
from msgspec.structs import replace

from onward.workflow import graph, rules
from onward.workflow.model import UNFINISHED, Kind, Launch, Node, Status, Variables, Workflow

type Basis = dict[str, str]
"""What an approval approves: the definition's digest and the commits in use."""


class NodeRun(Struct, frozen=True):
    status: Status = Status.PENDING
    """`pending` until the node is reached, then `running` until it ends."""
    job: int | None = None
    elapsed: float = 0.0
    artifacts: Variables = {}
    """The node's own."""
    fed_by: tuple[str, ...] = ()
    """The parents whose links had fired when it started."""
    new_work: bool = False
    """It ran afresh, or lies behind a node that did, so earlier successes behind it no longer count."""
    basis: Basis = {}
    explanation: str = ""
    missing_target: bool = False
    halted: bool = False
    """A cancel or a lost process kept it from starting."""


class Plan(Struct, frozen=True):
    """What a workflow job is to do, fixed when it is launched."""

    workflow: Workflow
    launch: Launch = Launch()
    digest: str = ""
    kept: dict[str, NodeRun] = {}
    """In a relaunch, the earlier successes that are carried if they are reached."""
    keep_succeeded: bool = False
    resumed: dict[str, int] = {}
    """In a relaunch that resumes, the earlier jobs that its nodes go on from."""


class Progress:
    def __init__(self, plan: Plan, runs: Mapping[str, NodeRun] | None = None) -> None:
        self.plan = plan
        self.nodes = {node.identifier: node for node in plan.workflow.nodes}
        self.runs = {name: NodeRun() for name in self.nodes}
        self._order = graph.parents_first(plan.workflow.nodes)
        self._rank = {node.identifier: rank for rank, node in enumerate(self._order)}
        self._position = {name: position for position, name in enumerate(self.nodes)}
        self._links_in = Counter(link.target for node in self._order for link in node.links)
        self._fired: dict[str, list[str]] = {name: [] for name in self.nodes}
        self._dead: Counter[str] = Counter()
        self._passed: dict[str, Variables] = {}
        self._to_decide = list(range(len(self._order)))  # A heap of ranks, so that parents settle before children.
        self._to_start: dict[str, bool] = {}  # Whether each is new work.
        self._fetching: set[str] = set()
        self._changed: dict[str, None] = {}
        self.catch_up(runs or {})

    @property
    def ended(self) -> bool:
        return len(self._passed) == len(self.nodes)

    def catch_up(self, runs: Mapping[str, NodeRun]) -> None:
        """Take in the runs that another process has stored."""
        self.runs.update(runs)
        for name in sorted(runs, key=self._rank.__getitem__):
            self._to_start.pop(name, None)
            self._fetching.discard(name)
            if self._is_fetching_again(name):
                self._fetching.add(name)
            if runs[name].status not in UNFINISHED and name not in self._passed:
                self._follow_links(self.nodes[name])

    def advance(self, basis: Basis) -> list[Node]:
        """Settle every node that needs no job, then return those whose jobs start now."""
        while self._to_decide and not self._fetching:
            node = self._order[heapq.heappop(self._to_decide)]
            name = node.identifier
            if self.runs[name].status is not Status.PENDING or name in self._to_start:
                continue
            if rules.is_cut_off(node, self._links_in[name], self._dead[name]):
                self._settle(node, NodeRun(Status.DO_NOT_RUN))
            elif rules.is_reached(node, self._links_in[name], len(self._fired[name])):
                self._reach(node, basis)
                if self._fetching:
                    return [node]  # All else waits, so that it sees what the fetch brings.
        if self._fetching:
            return []
        starting, self._to_start = self._to_start, {}
        for name, new_work in starting.items():
            run = NodeRun(Status.RUNNING, fed_by=self._feeders(name), new_work=new_work)
            self.record(name, replace(run, basis=basis) if self.nodes[name].kind is Kind.APPROVAL else run)
        return [self.nodes[name] for name in starting]

    def end(self, name: str, ended: NodeRun) -> None:
        """Take the status, job, duration and artifacts of a running node's last attempt."""
        run = self.runs[name]
        if ended.status is Status.SUCCESSFUL and name in self._fetching:
            ended = self.plan.kept[name]
        self._fetching.discard(name)
        new_work = run.new_work or ended.status not in (Status.SUCCESSFUL, Status.CARRIED)
        self._settle(self.nodes[name], replace(ended, fed_by=run.fed_by, basis=run.basis, new_work=new_work))

    def halt(self) -> None:
        """Start nothing more. Running nodes still have to end."""
        self._to_start.clear()
        for node in self._order:
            if self.runs[node.identifier].status is Status.PENDING:
                self._settle(node, NodeRun(Status.DO_NOT_RUN, halted=True))

    def record(self, name: str, run: NodeRun) -> None:
        self.runs[name] = run
        self._changed[name] = None

    def take_changes(self) -> list[str]:
        """Return the nodes whose runs changed since the last call, for the caller to store."""
        changed, self._changed = list(self._changed), {}
        return changed

    def resumes(self, name: str) -> int | None:
        """Return the job that a starting node goes on from. Behind new work, what that had done no longer counts."""
        is_current = name in self.plan.resumed and (self.plan.keep_succeeded or not self._is_behind_new_work(name))
        return self.plan.resumed[name] if is_current else None

    def received(self, name: str) -> Variables:
        return self._merged(self.runs[name].fed_by)

    def passed(self, name: str) -> Variables:
        return self._passed[name]

    def fired(self, name: str) -> list[int]:
        """Return the positions of a node's links that have fired."""
        if name not in self._passed:
            return []
        status, links = self.runs[name].status, self.nodes[name].links
        return [position for position, link in enumerate(links) if rules.fires(link, status, self._passed[name])]

    def artifacts(self) -> Variables:
        return {key: each for node in self._order for key, each in self.runs[node.identifier].artifacts.items()}

    def verdict(self) -> tuple[Status, str]:
        return rules.verdict((node, self.runs[name].status, self._passed[name]) for name, node in self.nodes.items())

    def _reach(self, node: Node, basis: Basis) -> None:
        name = node.identifier
        fed_by = self._feeders(name)
        if self._is_carried(name):
            kept = self.plan.kept[name]
            if node.kind is Kind.PULL:
                self.record(name, NodeRun(Status.RUNNING, fed_by=fed_by))
                self._fetching.add(name)
            elif any(basis.get(key, approved) != approved for key, approved in kept.basis.items()):
                self._to_start[name] = False
            else:
                self._settle(node, replace(kept, fed_by=fed_by))
        elif reason := rules.reason_to_skip(self.plan.workflow, node, self._merged(fed_by), self.plan.launch):
            new_work = self._is_behind_new_work(name)
            self._settle(node, NodeRun(Status.SKIPPED, fed_by=fed_by, new_work=new_work, explanation=reason))
        else:
            self._to_start[name] = True

    def _is_carried(self, name: str) -> bool:
        return name in self.plan.kept and (self.plan.keep_succeeded or not self._is_behind_new_work(name))

    def _is_behind_new_work(self, name: str) -> bool:
        new = [self.runs[parent].new_work for parent in self._fired[name]]
        return any(new) if self.nodes[name].converge else bool(new) and all(new)

    def _is_fetching_again(self, name: str) -> bool:
        run = self.runs[name]
        return run.status is Status.RUNNING and self.nodes[name].kind is Kind.PULL and not run.new_work

    def _feeders(self, name: str) -> tuple[str, ...]:
        return tuple(sorted(set(self._fired[name]), key=self._position.__getitem__))

    def _merged(self, parents: tuple[str, ...]) -> Variables:
        if len(parents) == 1:
            return self._passed[parents[0]]
        return {key: each for parent in parents for key, each in self._passed[parent].items()}

    def _settle(self, node: Node, run: NodeRun) -> None:
        self.record(node.identifier, run)
        self._follow_links(node)

    def _follow_links(self, node: Node) -> None:
        run, received = self.runs[node.identifier], self.received(node.identifier)
        passed = self._passed[node.identifier] = received | run.artifacts if run.artifacts else received
        for link in node.links:
            if rules.fires(link, run.status, passed):
                self._fired[link.target].append(node.identifier)
            else:
                self._dead[link.target] += 1
            heapq.heappush(self._to_decide, self._rank[link.target])
