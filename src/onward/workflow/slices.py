"""How one playbook job is split by its hosts."""

import hashlib
from collections.abc import Iterable

from onward.workflow.model import Kind, Node, Settings, Workflow


def count(settings: Settings, hosts: int) -> int:
    return max(1, min(settings.job_slice_count or 1, hosts))


def census(names: Iterable[str]) -> str:
    """Return the number of hosts, and a hash that changes if any of them could fall into another slice."""
    ordered = sorted(names)
    return f"{len(ordered)} {hashlib.sha256(ascii(ordered).encode()).hexdigest()[:16]}"


def hosts_of(names: Iterable[str], number: int, slices: int) -> list[str]:
    return sorted(names)[number - 1 :: slices]


def workflow(name: str, slices: int) -> Workflow:
    """Return the generated workflow: one unlinked node for each slice."""
    return Workflow(name, tuple(Node(f"slice {number}", Kind.PLAYBOOK, name) for number in range(1, slices + 1)))
