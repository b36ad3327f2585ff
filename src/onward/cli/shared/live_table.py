"""Every node's state and timer, redrawn in place on a terminal."""

from collections import Counter
from collections.abc import Sequence
from typing import TextIO

from rich.console import Console, Group
from rich.live import Live
from rich.table import Table
from rich.text import Text

from onward.cli.shared import job_text, text
from onward.jobs.model import NodeRow
from onward.workflow.model import UNFINISHED, UNSUCCESSFUL

SPARE_LINES = 4


class LiveTable:
    def __init__(self, stream: TextIO, nodes: Sequence[NodeRow]) -> None:
        self._console = Console(file=stream)
        self._nodes = {node.identifier: node for node in nodes}
        self._live = Live(console=self._console, auto_refresh=False, redirect_stdout=False, redirect_stderr=False)
        self._live.start()

    def say(self, message: str) -> None:
        self._console.print(Text(message), soft_wrap=True)

    def update(self, changed: Sequence[NodeRow], approvals: set[int], prompt: str) -> None:
        self._nodes |= {node.identifier: node for node in changed}
        nodes = list(self._nodes.values())
        shown = _most_telling(nodes, max(1, self._console.height - SPARE_LINES))
        table = Table.grid(padding=(0, 2))
        for node in shown:
            icon, colour = ("?", "yellow") if node.job in approvals else text.MARKS[node.status]
            cells = (f"{icon} {node.identifier}", job_text.node_state(node, approvals), job_text.node_time(node))
            table.add_row(*(Text(cell, colour, no_wrap=True) for cell in cells))
        footer = [Text(prompt, "bold yellow")] if prompt else []
        if len(shown) < len(nodes):
            counts = Counter(text.words(node.status) for node in nodes)
            footer.insert(0, Text("In all: " + ", ".join(f"{count} {name}" for name, count in counts.items())))
        self._live.update(Group(table, *footer), refresh=True)

    def close(self) -> None:
        self._live.stop()


def _most_telling(nodes: list[NodeRow], room: int) -> list[NodeRow]:
    """When not all fit, keep the active nodes, then the unsuccessful, then the latest to change."""

    def rank(node: NodeRow) -> tuple[bool, bool, int]:
        return node.status not in UNFINISHED or not node.started, node.status not in UNSUCCESSFUL, -node.sequence

    kept = {node.identifier for node in sorted(nodes, key=rank)[:room]}
    return [node for node in nodes if node.identifier in kept]
