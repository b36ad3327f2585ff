"""Carries the steps of one batch that the earlier run has done: nothing runs, and their effects are restored."""

import functools
from collections.abc import Iterator
from typing import TYPE_CHECKING

from onward.journal.runs import entries
from onward.journal.runs.entries import About, ItemEntry, StepEntry, Used
from onward.journal.runs.history import History
from onward.play.cursor import Part
from onward.play.program import Kind, Nodes, Step, steps_of
from onward.run import results
from onward.run.desk import Desk
from onward.run.resume import walks
from onward.run.resume.journaling import Journaling
from onward.run.resume.recording import Pen
from onward.task.job import Outcome
from onward.upstream import effects, plays
from onward.upstream.keywords import Prepared

if TYPE_CHECKING:
    from onward.run.batch import Batch

ENDS = (entries.PLAY_DONE, entries.PLAY_LEFT)


class Carrying:
    def __init__(self, batch: "Batch", journaling: Journaling, history: History, pen: Pen) -> None:
        self._batch, self._journaling, self._history, self._pen = batch, journaling, history, pen
        self._walks, self._numbers = journaling.walks, journaling.recorder.numbers
        self._items: dict[str, list[ItemEntry]] = {}
        self._paying: set[str] = set()  # Hosts that go live within their current flush.
        for name in batch.hosts:
            batch.session.stats.processed[name] = 1
            if (walk := self._walks[name]).is_finished:
                while (entry := self._next(name)) and journaling.is_behind(entry.play, pen.play):
                    self._pass_over(name, entry)
                walk.is_finished = entry is not None or not journaling.is_known(pen.play)

    # What the rest of the run asks

    def is_carried(self, name: str) -> bool:
        """Return whether the host is to be left alone for now."""
        walk = self._walks[name]
        return self._journaling.is_preview or walk.is_finished or (not walk.is_live and self._numbers[name] < walk.cut)

    def is_finished(self, name: str) -> bool:
        return self._walks[name].is_finished

    def is_next(self, name: str, step: Step) -> bool:
        return (entry := self._next(name)) is not None and entry.about[:1] == self._about(step)[:1]

    def take_items(self, name: str) -> list[ItemEntry]:
        """Return the items that had succeeded, of the loop at which the host goes live."""
        return self._items.pop(name, [])

    def note_notified(self, name: str, outcome: Outcome) -> None:
        """A live task has changed the host, so its handlers must run even if they had."""
        if spent := self._walks[name].spent:
            for notification in (each for item in results.items_of(outcome.result) for each in item.notify):
                for handler in self._batch.scheduler.handlers.reached_by(notification):
                    spent.pop(self._about(handler).handler, None)

    def enters_flush(self, name: str) -> bool:
        """Return whether debts are paid at this flush. If it is carried, what it paid before is carried too."""
        if not self.is_carried(name):
            return True
        self._paying.discard(name)
        walk, by_key = self._walks[name], None
        for entry in () if walk.is_live else self._ahead(name):
            if not entry.in_flush:
                break
            if entry.number == walk.cut and not self._journaling.is_preview:
                self._paying.add(name)
                return True
            if entry.pays_debt:
                by_key = by_key or {self._about(h).handler: h for h in self._batch.scheduler.handlers.in_running_order}
                self._batch.scheduler.notify(name, filter(None, [by_key.get(About(*entry.about).handler)]))
        return False

    def carry(self, step: Step, names: list[str]) -> tuple[list[Outcome], list[str]]:
        """Return the outcomes that are carried, and the hosts that run the step live."""
        about = self._about(step)
        found = {name: entry for name in names if (entry := self._find(name, step, about))}
        if any(entry.runner for entry in found.values()) and not _only_waits(step):
            outcomes, live = self._carry_once(step, about, names, found)
        else:
            found = {name: entry for name, entry in found.items() if self._holds(name, step, about, entry)}
            for name, entry in found.items():
                self._consume(name, entry)
            outcomes = [outcome for name, entry in found.items() if (outcome := self._revive(name, step, entry))]
            live = [name for name in names if name not in found and not self._walks[name].is_finished]
        for name in live:
            self._note_live(name, about)
        return outcomes, [] if self._journaling.is_preview else live

    def ends_play(self, name: str, has_left: bool) -> bool:
        """Return whether the host's end of this play is the journal's already."""
        if (walk := self._walks[name]).is_live:
            return False
        if walk.is_finished:
            while (entry := self._next(name)) and entry.play == self._pen.play:
                self._pass_over(name, entry)
        elif has_left:
            pass  # Another host's failure took it out, and what it had done still stands.
        elif (entry := self._next(name)) and (entry.status, entry.play) == (entries.PLAY_DONE, self._pen.play):
            self._numbers[name] += 1
        else:
            self._go_live(
                name, "the play before it has changed" if self._numbers[name] < walk.cut else walks.NOT_REACHED
            )
        return not walk.is_live

    # Matching steps

    def _about(self, step: Step) -> About:
        return effects.about(step.task, self._pen.play[1])

    def _next(self, name: str) -> StepEntry | None:
        trail, number = self._walks[name].trail, self._numbers[name]
        return self._history.step(trail, number) if number < len(trail) else None

    def _ahead(self, name: str) -> Iterator[StepEntry]:
        """Yield the host's remaining steps in this play."""
        for entry in self._history.steps(self._walks[name].trail, self._numbers[name]):
            if entry.play != self._pen.play or entry.status in ENDS:
                return
            yield entry

    def _find(self, name: str, step: Step, about: About) -> StepEntry | None:
        """Return the entry that this step left. If there is none, the host goes live."""
        walk = self._walks[name]
        if walk.is_finished:
            return self._find_for_finished(name, about)
        if not walk.is_live:
            entry = self._next(name)
            is_same = entry is not None and entry.play == self._pen.play and entry.about[:1] == about[:1]
            if self._numbers[name] < walk.cut:
                if is_same:
                    return entry
                is_renamed = entry is None or entry.about[1:2] != about[1:2]
                self._go_live(name, "the earlier run had another task there" if is_renamed else "it was edited")
            else:
                if is_same and not walk.is_from:
                    self._items[name] = self._unedited_items(name, step, about)
                self._go_live(name, walk.reason)
            walk.spent.pop(about.handler, None)
        if step.kind is Kind.HANDLER and (entry := walk.spent.pop(about.handler, None)):
            is_owed = any(debt.handler_key == about.handler for debt in self._batch.ledger.of(name).rejoined)
            return entry if entry.about[0] == about.text and not is_owed else None
        return None

    def _find_for_finished(self, name: str, about: About) -> StepEntry | None:
        """Tasks may have been edited, added or removed. Its variables are restored all the same."""
        entry = next(self._ahead(name), None)
        if entry and entry.about[0] != about.text and not (about.is_named and entry.about[1] == about.name):
            entry = next((each for each in self._ahead(name) if each.about[0] == about.text), None)
        if entry is None or entry.about[0] != about.text:
            self._walks[name].old_versions.append(f"'{about.name}'")
        while entry and self._numbers[name] < entry.number and (skipped := self._next(name)):
            self._pass_over(name, skipped)
        return entry

    def _edit_of(self, name: str, step: Step, used: tuple[object, ...]) -> str | None:
        variables = functools.partial(self._batch.variables_for, name, step.task)
        return self._journaling.edit_of(name, Used._make(used), variables) if any(used) else None

    def _holds(self, name: str, step: Step, about: About, entry: StepEntry) -> bool:
        """Return whether an entry may be carried, given what it used. If not, the host goes live."""
        if (edit := self._edit_of(name, step, entry.used)) is None:
            return True
        if (walk := self._walks[name]).is_finished:
            walk.old_versions.append(f"'{about.name}'")
            return True
        self._go_live(name, edit)
        walk.spent.pop(about.handler, None)
        return False

    def _unedited_items(self, name: str, step: Step, about: About) -> list[ItemEntry]:
        items = list(self._history.items(self._walks[name].trail, self._numbers[name]))
        is_edited = any(item.text != about.text or self._edit_of(name, step, item.used) for item in items)
        return [] if is_edited else items

    def _carry_once(
        self, step: Step, about: About, names: list[str], found: dict[str, StepEntry]
    ) -> tuple[list[Outcome], list[str]]:
        """A `run_once` task is carried for all hosts if it is for the one that ran it."""
        unfinished = [name for name in names if not self._walks[name].is_finished]
        runners = (
            name for name, entry in found.items() if entry.runner == name or entry.runner not in self._batch.hosts
        )
        source = next(runners, None if unfinished else next(iter(found)))
        edit = None if source else "the host that ran it for all runs it again"
        if source:
            is_same = found[source].about[0] == about.text
            edit = self._edit_of(source, step, found[source].used) if is_same else "it was edited"
        for name in found.keys() - unfinished if edit else ():
            self._walks[name].old_versions.append(f"'{about.name}'")
        if source is None or (edit and unfinished):
            for name, entry in found.items():
                self._go_live(name, str(edit)) if name in unfinished else self._consume(name, entry)
            return [], unfinished
        for name in names:
            if name in found or name in unfinished:
                self._consume(name, found.get(name, found[source]))
            if name != source:
                self._batch.ledger.wait_on_another(name, step)
        return list(filter(None, [self._revive(source, step, found[source])])), []

    # Moving on

    def _go_live(self, name: str, reason: str) -> None:
        if (walk := self._walks[name]).is_live:
            return
        for entry in self._ahead(name):
            if entry.status == entries.OK and (about := About(*entry.about)).handler and not about.is_include:
                walk.spent.setdefault(about.handler, entry)
        if self._journaling.is_preview and self._numbers[name] < walk.cut:
            self._note_rewind(name)
        walk.is_live, walk.reason = True, reason

    def _note_rewind(self, name: str) -> None:
        """An edit cannot run in mid-block if the block's always has since undone what the tasks before it set up."""
        cursor = self._batch.scheduler.cursor(name)
        for each in cursor.outward() if cursor else ():
            cleanup = each.block.always if each.block and each.part is not Part.ALWAYS else ()
            start = self._pen.first_in(name, each.path[:-1])
            if start < self._numbers[name] and self._runs_ahead(name, cleanup):
                self._journaling.rewinds[name] = start

    def _runs_ahead(self, name: str, nodes: Nodes) -> bool:
        tasks = {self._about(step).text: step.task for step in steps_of(nodes) if step.kind is not Kind.FLUSH}
        found = ((entry.effects, task) for entry in self._ahead(name) if (task := tasks.get(entry.about[0])))
        return bool(tasks) and any(not (packed and effects.revive(packed, task)[1].skipped) for packed, task in found)

    def _note_live(self, name: str, about: About) -> None:
        walk, journaling = self._walks[name], self._journaling
        if not walk.first_live:
            walk.first_live = walks.label(about)
            if not journaling.is_preview and journaling.foreseen.get(name) != walk.first_live:
                self._batch.ledger.say(f"{name}: {walk.summary()}")

    def _consume(self, name: str, entry: StepEntry) -> None:
        """Count a carried step. A host that is live writes it down again, under its new number."""
        number, _, rewind = self._pen.count(name)
        if (walk := self._walks[name]).is_live:
            self._journaling.recorder.add(entries.STEP, *entry._replace(host=name, number=number, rewind=rewind))
        else:
            walk.carried += 1

    def _revive(self, name: str, step: Step, entry: StepEntry) -> Outcome | None:
        batch, scheduler = self._batch, self._batch.scheduler
        if step.task.resolved.notify:
            batch.ledger.reach(name, step, batch.variables_for(name, step.task))
        if not entry.effects or (entry.status == entries.RESCUED and not scheduler.will_be_rescued(name)):
            scheduler.note_role_ran(name, step)
            return None
        outcome = self._outcome(name, step.task, entry)
        if (result := outcome.result).changed and not (result.failed or result.unreachable or result.skipped):
            for notification in (each for item in results.items_of(result) for each in item.notify):
                if scheduler.is_flushing(name):
                    scheduler.notify(name, scheduler.handlers.reached_by(notification))
                else:
                    scheduler.save_notification(name, notification)
        if step.kind is Kind.HANDLER and step.task.is_include and name in self._paying and not result.skipped:
            batch.striking.handler_starts(name, step, ())
        return outcome

    def _outcome(self, name: str, model: Prepared, entry: StepEntry) -> Outcome:
        task, result, inventory_changes = effects.revive(entry.effects, model)
        for method, *arguments in inventory_changes:
            getattr(Desk(self._batch, self._batch.hosts[name], None, None), method)(*arguments)
        return Outcome(self._batch.hosts[name], task, result)

    def _pass_over(self, name: str, entry: StepEntry) -> None:
        """Restore for a finished host the variables of a task that the playbook no longer has at this place."""
        self._numbers[name] += 1
        if entry.about and not About(*entry.about).handler:
            self._walks[name].old_versions.append(f"'{About(*entry.about).name}'")
        if entry.status == entries.OK and entry.effects and entry.runner in ("", name):
            outcome = self._outcome(name, self._any_step.task, entry)
            outcome.task.run_once = False
            results.apply(self._batch, self._any_step, outcome)

    @functools.cached_property
    def _any_step(self) -> Step:
        return Step(Prepared(plays.implicit_meta(self._batch.play, "noop")))


def _only_waits(step: Step) -> bool:
    """A `pause` is there for each host's sake, so one that has passed for others is not carried for a live host."""
    return step.task.task.action.rpartition(".")[2] == "pause" and not step.task.task.register
