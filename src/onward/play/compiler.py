"""Turns a parsed play into the program that its hosts run."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass

from onward.play.program import Block, Kind, Node, Nodes, Section, Step
from onward.play.tags import Selection


@dataclass(frozen=True)
class Outline:
    """A play as written, with its roles and imports expanded and every task's tags inherited."""

    setup: Nodes
    sections: Mapping[Section, Nodes]
    flush: object  # The task behind each implicit flush.
    force_handlers: bool


def compile_play(outline: Outline, selection: Selection) -> Nodes:
    program = list(select(outline.setup, selection))
    for section, nodes in outline.sections.items():
        steps = select(nodes, selection)
        flush = select([Step(outline.flush, Kind.FLUSH, frozenset({"always"}), section=section)], selection)
        program += [Block(steps, always=flush)] if outline.force_handlers else [*steps, *flush]
    return tuple(program)


def select(nodes: Iterable[Node], selection: Selection) -> Nodes:
    """Keep the selected steps, and dissolve the blocks that are left with neither rescue nor always."""
    return tuple(_keep(nodes, lambda step: selection.selects(step.tags)))


def _keep(nodes: Iterable[Node], is_kept: Callable[[Step], bool]) -> Iterator[Node]:
    for node in nodes:
        if isinstance(node, Step):
            if is_kept(node):
                yield node
            continue
        body, rescue, always = (tuple(_keep(part, is_kept)) for part in (node.body, node.rescue, node.always))
        if rescue or always:
            yield Block(body, rescue, always)
        else:
            yield from body
