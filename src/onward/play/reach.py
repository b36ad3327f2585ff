"""What each tag reaches, and where a selection may do something that its user did not mean."""

import difflib
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from onward.play.tags import RESERVED, SELECTORS, Selection

type Tags = frozenset[str]


@dataclass(frozen=True, eq=False)
class Tagged:
    """A task, as far as tags are concerned."""

    name: str
    place: str  # file:line
    levels: tuple[Tags, ...]  # Its own tags, then those of each block, import, role and play around it.
    may_change: bool = True
    is_guarded: bool = False  # By a `when`.
    include: "Tagged | None" = None  # The dynamic include that brings it in, which must be selected too.
    rescue: Sequence["Tagged"] = ()  # The nearest one that its failure would enter.

    @cached_property
    def tags(self) -> Tags:
        return frozenset().union(*self.levels)

    @property
    def with_never(self) -> Tags:
        """The tags that are written beside its `never`, or further in."""
        depth = next((depth for depth, tags in enumerate(self.levels) if "never" in tags), len(self.levels))
        return frozenset().union(*self.levels[: depth + 1])

    @property
    def openers(self) -> Tags:
        """The tags that select it although it is a `never` task, and that it only inherits."""
        return self.tags - self.with_never

    def is_selected(self, selection: Selection) -> bool:
        return selection.selects(self.tags) and (self.include is None or self.include.is_selected(selection))

    def is_reached_by(self, tag: str) -> bool:
        return tag in self.tags and self.is_selected(Selection(frozenset({tag})))


def reach(tasks: Sequence[Tagged]) -> dict[str, list[Tagged]]:
    """Return, for each tag, the tasks that have it and that `--tags` with it alone would run."""
    reached: dict[str, list[Tagged]] = {}
    for task in tasks:
        for tag in task.tags:
            reached.setdefault(tag, []).extend([task] if task.is_reached_by(tag) else [])
    return dict(sorted(reached.items()))


def opened_by(task: Tagged, selection: Selection) -> Tags:
    """Return the inherited tags through which alone this selection runs a `never` task."""
    if "never" not in task.tags or not task.is_selected(selection) or selection.selects(task.with_never):
        return frozenset()
    return task.openers & (selection.only | {"always"})


def unknown_tags(selection: Selection, known: Collection[str]) -> Iterator[tuple[str, str, str | None]]:
    """Yield the flag, the tag and the nearest known one, for each tag of the selection that nothing has."""
    for option, tags in (("--tags", selection.only), ("--skip-tags", selection.skip)):
        for tag in sorted(tags - RESERVED - set(known)):
            by_case = {each.casefold(): each for each in sorted({*RESERVED, *known})}
            nearest = difflib.get_close_matches(tag.casefold(), by_case, n=1)
            yield option, tag, by_case[nearest[0]] if nearest else None


def listed(tags: Iterable[str]) -> str:
    return ", ".join(f"'{tag}'" for tag in sorted(tags))


def _always_changes(task: Tagged) -> str | None:
    return "runs whatever --tags says" if "always" in task.tags and task.may_change else None


def _never_is_opened(task: Tagged) -> str | None:
    if not (openers := [tag for tag in task.openers if task.is_reached_by(tag)]):
        return None
    guard = "no `when` guards it. Add a confirmation variable, such as `when: confirm | default(false) | bool`"
    return f"opened by {listed(openers)}; {'a `when` guards it' if task.is_guarded else guard}"


def _never_lacks_name(task: Tagged) -> str | None:
    is_nameless = "never" in task.tags and not task.with_never - RESERVED
    return "give it a second tag, since --tags never runs every `never` task" if is_nameless else None


def _is_out_of_reach(task: Tagged) -> str | None:
    if any(map(task.is_reached_by, task.tags)):
        return None
    return f"its include at {task.include.place} lacks its tags" if task.tags and task.include else "it is untagged"


def _uses_selector(task: Tagged) -> str | None:
    used = task.tags & SELECTORS
    return f"{listed(used)} has a meaning of its own after --tags and --skip-tags" if used else None


def _loses_rescue(task: Tagged) -> str | None:
    rescue = [each for each in task.rescue if each.is_selected(Selection())]
    tags = [
        tag
        for tag in task.tags - SELECTORS - {"never"}
        if task.is_reached_by(tag) and not all(each.is_selected(Selection(frozenset({tag}))) for each in rescue)
    ]
    return f"{listed(tags)} selects it, but not all of its rescue at {rescue[0].place}" if tags else None


HAZARDS: dict[str, Callable[[Tagged], str | None]] = {
    "`always` tasks that can change a host": _always_changes,
    "`never` tasks that an inherited tag opens": _never_is_opened,
    "`never` tasks without a name of their own": _never_lacks_name,
    "Tasks that no tag reaches": _is_out_of_reach,
    "Reserved selectors used as tags": _uses_selector,
    "Tagged tasks whose rescue the same selection drops": _loses_rescue,
}


def hazards(tasks: Sequence[Tagged]) -> dict[str, list[tuple[Tagged, str]]]:
    """Return, under each hazard that was found, its tasks and what to know of each."""
    found = {title: [(task, note) for task in tasks if (note := check(task))] for title, check in HAZARDS.items()}
    return {title: rows for title, rows in found.items() if rows}
