"""What a relaunch from the failed node keeps, and when there is nothing for it to do."""

from collections.abc import Callable, Mapping

from onward.workflow import graph
from onward.workflow.model import UNSUCCESSFUL, Kind, Node, Status, Workflow
from onward.workflow.problems import Refused, quoted
from onward.workflow.progress import NodeRun, Plan, Progress


def kept(old: Workflow, runs: Mapping[str, NodeRun], current: Workflow) -> dict[str, NodeRun]:
    """Return the earlier successes whose nodes still run the same thing."""
    unchanged = {_identity(node) for node in old.nodes} & {_identity(node) for node in current.nodes}
    names = {name for name, _, _ in unchanged}
    return {
        name: NodeRun(Status.CARRIED, run.job, run.elapsed, run.artifacts, basis=run.basis)
        for name, run in runs.items()
        if name in names and run.status in (Status.SUCCESSFUL, Status.CARRIED)
    }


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


def forecast(plan: Plan) -> tuple[list[str], list[str]]:
    """Return the earlier successes that will be carried, and those that a rerun may repeat or prune."""
    progress = Progress(plan)
    while starting := [node.identifier for node in progress.advance({}) if node.identifier in plan.kept]:
        for name in starting:  # Only a pull that fetches again starts this early.
            progress.end(name, NodeRun(Status.SUCCESSFUL))
    carried, later = [], []
    for node in graph.parents_first(plan.workflow.nodes):
        status = progress.runs[node.identifier].status
        if status is Status.CARRIED:
            carried.append(node.identifier)
        elif node.identifier in plan.kept and status is Status.PENDING:
            later.append(node.identifier)
    return carried, later
