"""When a task leaves a debt, when a debt is due, and when it is held."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from onward.journal.debt import LASTING_HOLDS, VERSION, Debt, Hold, Record, State, digest
from onward.play.program import Section

MAX_AGE_SECONDS = 30 * 86400


class Leaves(Enum):
    NOTHING = auto()
    DEBT = auto()
    DEBT_OF_FAILURE = auto()
    DEBT_IF_HOST_LEAVES = auto()  # A rescue has the host for now.
    INTENT = auto()  # No result came, so the intent stands as it is.


@dataclass(frozen=True)
class Ending:
    """How a task with `notify` ended."""

    answered: bool
    changed: bool
    failed: bool
    item_changed: bool  # One of its loop items succeeded with a change.
    ignored: bool
    rescued: bool


def what_it_leaves(ending: Ending) -> Leaves:
    if not ending.answered:
        return Leaves.INTENT
    if not ending.failed:
        return Leaves.DEBT if ending.changed else Leaves.NOTHING
    if ending.item_changed:
        return Leaves.DEBT_OF_FAILURE
    if not ending.changed or ending.ignored:
        return Leaves.NOTHING
    return Leaves.DEBT_IF_HOST_LEAVES if ending.rescued else Leaves.DEBT_OF_FAILURE


@dataclass(frozen=True)
class Progress:
    """How far one host has come in one play, at a flush."""

    play: str
    reached: Mapping[str, int]  # How often it reached each task with `notify`.
    failed: Collection[tuple[str, int]]  # The task and occurrence of each of those that failed.
    ends: Section | None  # The section that this flush ends, if the host came through it in good order.
    is_narrowed: bool
    elsewhere: Collection[str]  # Tasks that still exist, and that this host has yet to reach or was kept from.


def has_rejoined(debt: Debt, progress: Progress) -> bool:
    """Return whether an earlier run's debt is part of this run by now."""
    record = debt.record
    if times := progress.reached.get(debt.task_key, 0):
        if record.state != State.CHANGED and (debt.task_key, min(times, record.occurrence)) in progress.failed:
            return False
        return times >= record.occurrence or progress.ends is not None
    is_our_place = record.play == progress.play and progress.ends is not None and record.section == progress.ends.value
    return is_our_place and not (progress.is_narrowed or record.never or debt.task_key in progress.elsewhere)


def is_settled_in_passing(debt: Debt, handler_depends_on_results: bool, times_reached: int) -> bool:
    """Return whether a debt that is not due is settled when its handler succeeds for another reason.

    A handler that loops or includes may act only on what its own run changed. And a task that the host will reach
    again, as in a role that is included twice, may bring its handler other variables then.
    """
    record = debt.record
    if 0 < times_reached < record.occurrence:
        return False
    needs_its_result = record.items or (record.register and handler_depends_on_results)
    return not (debt.is_live or record.version > VERSION or needs_its_result)


def hold_of(record: Record, now: float, machine: str = "", boot: str = "") -> Hold | None:
    """Return the reason to hold that the record itself shows. `machine` and `boot` are the host's ids today."""
    if record.version > VERSION:
        return Hold.NEWER
    if record.held in LASTING_HOLDS:
        return Hold[record.held]
    if record.time and now - max(record.time, record.released) > MAX_AGE_SECONDS:
        return Hold.OLD
    if machine and record.machine and machine != record.machine:
        return Hold.OTHER_MACHINE
    if record.unanswered >= 2:
        return Hold.UNANSWERED
    if record.unanswered and boot and record.started_boot and boot != record.started_boot:
        return Hold.REBOOTED
    return None


def release(now: float) -> dict[str, Any]:
    """Return the amendment that makes a held debt due again."""
    return {"released": now, "held": "", "unanswered": 0, "machine": ""}


def explain(debt: Debt, hold: Hold | None) -> str:
    record = debt.record
    if hold := hold or Hold.__members__.get(record.held):
        return f"held: {hold}"
    if debt.is_live:
        return "another run is at work on it"
    if record.unanswered:
        return "the handler went unanswered"
    cause = {State.CHANGED.value: "changed the host", State.FAILED.value: "failed after a change"}
    reason = f"'{record.task}' {cause.get(record.state, 'gave no answer')}"
    return reason + (
        ", and runs only when its tag is selected" if record.never else ", and the handler has yet to succeed"
    )


def item_mark(debt_id: str, index: int, item: object) -> str:
    """Name a loop item without revealing it."""
    return f"{index}:{digest(debt_id, item)}"


def as_it_was(current: object, debts: Iterable[Debt]) -> dict[str, Any]:
    """Return a registered result that reads `changed` as it did in the runs that left these debts."""
    restored = _changed(current if isinstance(current, dict) else {"failed": False})
    if isinstance(results := restored.get("results"), list) and all(map(_is_item, results)):
        chosen = {index for debt in debts for index in _changed_items(debt, results)}
        restored["results"] = [_changed(each) if index in chosen else each for index, each in enumerate(results)]
    return restored


def _changed(result: dict[str, Any]) -> dict[str, Any]:
    return result | {"changed": True} | ({"skipped": False} if result.get("skipped") else {})


def _is_item(result: object) -> bool:
    return isinstance(result, dict) and "ansible_loop_var" in result


def _changed_items(debt: Debt, results: list[dict[str, Any]]) -> set[int]:
    if not debt.record.items:  # No result was recorded, so any item that ran may have changed.
        return {index for index, each in enumerate(results) if not each.get("skipped")} or set(range(len(results)))
    places: dict[str, list[int]] = {}
    for index, each in enumerate(results):
        places.setdefault(digest(debt.id, each.get(each["ansible_loop_var"])), []).append(index)
    chosen = set()
    for place, _, item in (mark.partition(":") for mark in debt.record.items):
        # An item that has moved is found by its value, and one whose value differs now by its place.
        chosen.update(places.get(item) or ([int(place)] if place.isdecimal() and len(place) < 9 else []))
    return chosen
