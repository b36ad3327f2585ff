"""What a relaunch from the failed node keeps, and when there is nothing for it to do."""

from collections.abc import Callable, Mapping

from onward.workflow import graph
from onward.workflow.model import UNSUCCESSFUL, Kind, Node, Status, Workflow
from onward.workflow.problems import Refused, quoted
from onward.workflow.progress import NodeRun, Plan, Progress


def kept(old: Workflow, runs: Mapping[str, NodeRun], current: Workflow) -> dict[str, NodeRun]:
    """Return the earlier successes whose nodes still run the same thing."""
    names = _unchanged(old, current).keys()
    return {
        name: NodeRun(Status.CARRIED, run.job, run.elapsed, run.artifacts, basis=run.basis)
        for name, run in runs.items()
        if name in names and run.status in (Status.SUCCESSFUL, Status.CARRIED)
    }


def resumed(old: Plan, runs: Mapping[str, NodeRun], current: Workflow) -> dict[str, int]:
    """Return the jobs that failed nodes can go on from. A resume that was halted before its turn still stands."""
    kinds = _unchanged(old.workflow, current)
    jobs = {
        name: run.job if run.status in UNSUCCESSFUL else old.resumed.get(name) if run.halted else None
        for name, run in runs.items()
        if kinds.get(name) in (Kind.PLAYBOOK, Kind.WORKFLOW)
    }
    return {name: job for name, job in jobs.items() if job}


def _unchanged(old: Workflow, current: Workflow) -> dict[str, Kind | None]:
    same = {_identity(node) for node in old.nodes} & {_identity(node) for node in current.nodes}
    return {name: kind for name, kind, _ in same}


def _identity(node: Node) -> tuple[str, Kind | None, str | None]:
    return node.identifier, node.kind, node.target


def check_recoverable(runs: Mapping[str, NodeRun], lacks_target: Callable[[str], bool]) -> list[str]:
    """Refuse a relaunch from failed that could change nothing. Return the warnings for one that could."""
    unsuccessful = [name for name, run in runs.items() if run.status in UNSUCCESSFUL]
    halted = any(run.halted for run in runs.values())
    if not unsuccessful and not halted:
        raise Refused("there is nothing to rerun: no node failed or was canceled. Use --from first to run it all again")
    hopeless = [name for name in unsuccessful if runs[name].missing_target and lacks_target(name)]
    if not hopeless:
        return []
    reason = f"the playbook or template of {quoted(hopeless)} is still missing, and relaunching cannot recover this"
    if hopeless == unsuccessful and not halted:
        raise Refused(reason)
    return [reason]


def opening(plan: Plan, commits: Mapping[str, str]) -> Progress:
    """Return the run as it stands when its first new work starts. An approval that is asked again reads successful."""
    progress, basis = Progress(plan), {**commits, "definition": plan.digest}
    while starting := [node.identifier for node in progress.advance(basis) if node.identifier in plan.kept]:
        for name in starting:  # A pull that fetches again, or an approval that is asked again.
            progress.end(name, NodeRun(Status.SUCCESSFUL))
    return progress


def forecast(plan: Plan, commits: Mapping[str, str]) -> tuple[list[str], list[str]]:
    """Return the earlier successes that will be carried, and those that a rerun may repeat or prune."""
    progress = opening(plan, commits)
    carried, later = [], []
    for node in graph.parents_first(plan.workflow.nodes):
        status = progress.runs[node.identifier].status
        if status is Status.CARRIED:
            carried.append(node.identifier)
        elif node.identifier in plan.kept and status is Status.PENDING:
            later.append(node.identifier)
    return carried, later
