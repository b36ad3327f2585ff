"""Tells the user what a selection of tags really does: before a run, and in `onward tags`."""

import argparse
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from onward.play import reach
from onward.play.program import Nodes, steps_of
from onward.play.reach import Tagged
from onward.play.tags import Selection
from onward.run import forks
from onward.upstream import tagging
from onward.upstream.api import AnsibleError, display, flag
from onward.upstream.plays import LoadedPlaybook
from onward.upstream.tagging import Survey
from onward.upstream.variables import Variables


class Watch:
    """Warns of tags that match nothing, and announces or refuses `never` tasks that an inherited tag opens."""

    def __init__(self) -> None:
        self._selection = Selection(frozenset(flag("tags") or ["all"]), frozenset(flag("skip_tags") or ()))
        self._known: set[str] | None = None  # While an include may still bring the tag that was asked for.

    def before_run(self, first: LoadedPlaybook, others: Sequence[str], variables: Variables, loader: Any) -> None:
        is_plain = self._selection == Selection() and not flag("strict_never")
        if is_plain and not any(map(tagging.mentions_never, first.plays)):
            return
        if found := forks.without_effects(lambda: self._survey(first, others, variables, loader)):
            self._announce(found["notices"])
            self._known = set(found["known"])
            if found["is_whole"]:
                self.warn_of_unknown_tags()

    def _survey(self, first: LoadedPlaybook, others: Sequence[str], variables: Variables, loader: Any) -> Any:
        survey, is_whole = Survey(variables, loader), True
        for name in (None, *others):
            try:
                survey.add(LoadedPlaybook(name, variables, loader) if name else first)
            except AnsibleError:
                is_whole = False  # It may need what an earlier play makes. If not, the run reports it in its place.
        return {
            "notices": self._notices(survey.tasks),
            "known": list({tag for task in survey.tasks for tag in task.tags}),
            "is_whole": is_whole and not any(each.is_selected(self._selection) for each in survey.unread),
        }

    def note_loaded(self, nodes: Nodes) -> None:
        """Take the steps of a play or of a dynamic include, before any of them runs."""
        steps = list(steps_of(nodes))
        if self._known is not None:
            self._known.update(str(tag) for step in steps for tag in step.tags)
        self._announce(self._notices(tagging.tagged(step) for step in steps if "never" in step.tags))

    def warn_of_unknown_tags(self) -> None:
        known, self._known = self._known, None
        for option, tag, nearest in () if known is None else reach.unknown_tags(self._selection, known):
            advice = f"Did you mean '{nearest}'?" if nearest else "`onward tags` lists those that exist."
            display.warning(f"The tag '{tag}' in {option} matches no task. {advice}")

    def _notices(self, tasks: Iterable[Tagged]) -> list[str]:
        return [
            f"{task.place}: the `never` task '{task.name}' is selected only because it inherits {reach.listed(tags)}."
            for task in tasks
            if (tags := reach.opened_by(task, self._selection))
        ]

    def _announce(self, notices: list[str]) -> None:
        if notices and flag("strict_never"):
            raise AnsibleError(
                "\n".join(["--strict-never refuses this run.", *dict.fromkeys(notices)]),
                help_text="Select such a task by a tag of its own, or leave it out with --skip-tags never.",
            )
        for notice in notices:
            display.warning(f"{notice} It will run; --skip-tags never leaves it out.")


def describe_command(parser: argparse.ArgumentParser) -> None:
    parser.prog = "onward tags"
    parser.description = "Show what each tag reaches, and the hazards of selecting by tag. No host is contacted."


@dataclass
class Report:
    """`onward tags`, in the place of a run."""

    playbooks: Sequence[str]
    inventory: Any
    variable_manager: Any
    loader: Any
    passwords: Any

    def run(self) -> int:
        survey = Survey(Variables(self.variable_manager), self.loader)
        for name in self.playbooks:
            survey.add(LoadedPlaybook(name, survey.variables, self.loader))
        print("\n\n".join("\n".join(dict.fromkeys(lines)) for lines in _sections(survey)))
        return 0


def _sections(survey: Survey) -> Iterable[list[str]]:
    reached = reach.reach(survey.tasks)
    width = max(map(len, reached), default=0)
    rows = [f"  {tag:<{width}}  {_extent(tasks)}" for tag, tasks in reached.items()]
    yield [f"Tags, and what each reaches of {_count(len(survey.tasks))}:", *(rows or ["  (none)"])]
    hazards = reach.hazards(survey.tasks)
    for title, found in hazards.items():
        yield [f"{title}:", *(f"  {task.place}: {task.name}: {note}" for task, note in found)]
    if survey.unread:
        yield ["Includes that only a run can read:", *(f"  {task.place}: {task.name}" for task in survey.unread)]
    if not hazards:
        yield ["No hazards found."]


def _extent(tasks: Sequence[Tagged]) -> str:
    files = Counter(task.place.rsplit(":", 1)[0] for task in tasks)
    shown = [file for file, _ in files.most_common(3)] + ([f"{len(files) - 3} more"] if len(files) > 3 else [])
    return _count(len(tasks)) + (f" in {', '.join(shown)}" if shown else "")


def _count(tasks: int) -> str:
    return f"{tasks} task{'' if tasks == 1 else 's'}"
