"""The shape of a workflow: its order, and what is wrong or doubtful about its links."""

import heapq
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import reduce
from graphlib import CycleError, TopologicalSorter
from itertools import chain, combinations, islice, pairwise
from operator import and_, or_

from onward.workflow.formats.workflows import Definition
from onward.workflow.model import Link, Node, Trigger
from onward.workflow.problems import Report

MOST_CYCLES_REPORTED = 20
MOST_PARENTS_PAIRED = 64
"""Past these, a parent is compared only with its neighbours. A shared rollback can have thousands."""


def incoming(nodes: Sequence[Node]) -> dict[str, list[tuple[str, Link]]]:
    """Return the links into each node, with their parents in written order."""
    links: dict[str, list[tuple[str, Link]]] = {node.identifier: [] for node in nodes}
    for node in nodes:
        for link in node.links:
            if link.target in links:
                links[link.target].append((node.identifier, link))
    return links


def parents_first(nodes: Sequence[Node]) -> list[Node]:
    """Order parents before their children, and otherwise as written."""
    position = {node.identifier: index for index, node in enumerate(nodes)}
    unmet = Counter(link.target for node in nodes for link in node.links)
    ready = [index for index, node in enumerate(nodes) if not unmet[node.identifier]]
    order = []
    while ready:
        order.append(node := nodes[heapq.heappop(ready)])
        for link in node.links:
            unmet[link.target] -= 1
            if not unmet[link.target]:
                heapq.heappush(ready, position[link.target])
    return order


def check_links(definition: Definition, report: Report) -> None:
    nodes, lines = definition.workflow.nodes, definition.link_lines
    sound = True
    for node in nodes:
        on_node = report.on_node(node.identifier)
        for target, count in Counter(link.target for link in node.links).items():
            if target not in definition.node_lines:
                on_node.error(lines[node.identifier, target], f'cannot link to "{target}": there is no such node')
                sound = False
            elif count > 1:
                on_node.warn(lines[node.identifier, target], f'there are two links or more to "{target}"')
    for cycle in islice(_cycles(nodes), MOST_CYCLES_REPORTED):
        parent, child = cycle[-2:]
        message = f'cannot link to "{child}": that closes the cycle {" -> ".join(cycle)}. Remove one of its links'
        report.on_node(parent).error(lines[parent, child], message)
        sound = False
    if sound:
        for identifier, doubt in _doubts(nodes):
            report.on_node(identifier).warn(definition.node_lines[identifier], doubt)


def _cycles(nodes: Sequence[Node]) -> Iterator[list[str]]:
    parents = {child: dict.fromkeys(parent for parent, _ in links) for child, links in incoming(nodes).items()}
    while True:
        try:
            TopologicalSorter(parents).prepare()
            return
        except CycleError as error:
            cycle = error.args[1]
            yield cycle
            del parents[cycle[-1]][cycle[-2]]


def _doubts(nodes: Sequence[Node]) -> Iterator[tuple[str, str]]:
    """Find nodes that can never start, and those that start earlier than in AWX.

    What a node needs in order to start is a set of bits, two for each node: it succeeded, it failed.
    A need that holds both bits of one node cannot be met.
    """
    links = incoming(nodes)
    succeeded = {node.identifier: 1 << 2 * index for index, node in enumerate(nodes)}
    any_success = sum(succeeded.values())
    factor = {Trigger.ALWAYS: 0, Trigger.SUCCESS: 1, Trigger.FAILURE: 2}
    needs: dict[str, int] = {}

    def can_be_met(need: int) -> bool:
        return not need & (need >> 1) & any_success

    for node in parents_first(nodes):
        into = links[node.identifier]
        ways = [(each, needs[each] | succeeded[each] * factor[link.trigger]) for each, link in into if each in needs]
        need = reduce(or_ if node.converge else and_, (way for _, way in ways)) if ways else 0
        if into and (not ways or (node.converge and (len(ways) < len(into) or not can_be_met(need)))):
            yield node.identifier, "the node can never start: the links that it needs cannot fire in one run"
            continue
        needs[node.identifier] = need
        pairs = () if node.converge else chain(pairwise(ways), combinations(ways[:MOST_PARENTS_PAIRED], 2))
        if any(one != other and can_be_met(way | other_way) for (one, way), (other, other_way) in pairs):
            yield (
                node.identifier,
                "several parents can fire, and the node starts on the first, earlier than in AWX. "
                "Set all_parents_must_converge to wait for all",
            )
