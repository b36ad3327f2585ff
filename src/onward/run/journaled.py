"""A plain run with its journal: `onward playbook` and `onward resume`."""

import sys
from collections.abc import Sequence

from onward.journal.runs.journal import Journal, kept_days
from onward.journal.runs.shelf import Shelf, run_number
from onward.run.entry import run_playbook
from onward.transport.parking import Lot
from onward.workflow.problems import Refused


def start(arguments: Sequence[str], owner: str, playbooks: str, lot: Lot | None) -> int:
    """A run that cannot have a journal still runs."""
    try:
        shelf = Shelf() if kept_days() else None
    except (Refused, OSError) as error:
        shelf = None
        print(f"[WARNING]: This run cannot be resumed: {error}", file=sys.stderr)
    if shelf is None:
        return run_playbook(arguments, lot=lot).exit_code
    return run(shelf, shelf.new(run_number(owner), arguments, playbooks), lot=lot)


def run(shelf: Shelf, journal: Journal, more_arguments: Sequence[str] = (), lot: Lot | None = None) -> int:
    """`more_arguments` are for this run alone, and not for those that resume it."""
    summary = run_playbook([*more_arguments, *journal.launch.arguments], lot=lot, journal=journal)
    shelf.note_end(journal, has_succeeded=(exit_code := summary.exit_code) == 0)
    # With nothing to carry, a resume is the same as running the playbook again.
    if exit_code and journal.has_begun and (summary.has_progressed or journal.has_acted or journal.history):
        print(f"To go on from here: onward resume {journal.launch.number}", file=sys.stderr)
    return exit_code
