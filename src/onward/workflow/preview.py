"""A dry run: the real rules, with every job ending at once as told."""

from collections import deque
from collections.abc import Collection

from onward.workflow.model import Status, Trigger
from onward.workflow.problems import Refused, quoted
from onward.workflow.progress import NodeRun, Plan, Progress

LINK_COLOURS = {Trigger.SUCCESS: "#2e7d32", Trigger.FAILURE: "#c62828", Trigger.ALWAYS: "#1565c0"}
NODE_STYLES = {
    Status.SUCCESSFUL: "fill:#c8e6c9,color:#000",
    Status.FAILED: "fill:#ffcdd2,color:#000",
    Status.SKIPPED: "fill:#e0e0e0,color:#000",
    Status.DO_NOT_RUN: "fill:none,color:#999,stroke-dasharray:4",
}


def dry_run(plan: Plan, failing: Collection[str]) -> Progress:
    progress = Progress(plan)
    if unknown := [name for name in failing if name not in progress.nodes]:
        raise Refused(f'the workflow "{plan.workflow.name}" has no node {quoted(unknown)}')
    running = deque(progress.advance({}))
    while running:
        name = running.popleft().identifier
        progress.end(name, NodeRun(Status.FAILED if name in failing else Status.SUCCESSFUL))
        running += progress.advance({})
    return progress


def mermaid(progress: Progress) -> str:
    ids = {name: f"n{number}" for number, name in enumerate(progress.nodes)}
    links = [(node, link) for node in progress.nodes.values() for link in node.links]
    children = {link.target for _, link in links}
    lines = ["start((START))"]
    for name, node in progress.nodes.items():
        status = progress.runs[name].status
        lines.append(f'{ids[name]}["{_escaped(name)}<br>{status}{" (all parents)" * node.converge}"]:::{status}')
    for number, (node, link) in enumerate(links):
        label = str(link.trigger)
        if test := link.condition:
            label += _escaped(f" if {test.key} {'is not' if test.negated else 'is'} {test.expected}")
        lines.append(f'{ids[node.identifier]} -->|"{label}"| {ids[link.target]}')
        lines.append(f"linkStyle {number} stroke:{LINK_COLOURS[link.trigger]}")
    lines += [f"start --> {ids[name]}" for name in ids if name not in children]
    lines += [f"classDef {status} {style}" for status, style in NODE_STYLES.items()]
    lines.append(f"%% The workflow ends {progress.verdict()[0]}.")
    return "\n    ".join(["flowchart LR", *lines])


def _escaped(text: str) -> str:
    return "".join(char if char.isalnum() or char in " _-.,:?/" else f"#{ord(char)};" for char in text)
