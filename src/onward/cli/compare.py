"""Run a playbook in check mode under Onward and under ansible-playbook, and show what differs."""

import argparse
import json
import sys

from onward import comparison
from onward.cli.shared.recorded import ANSIBLE, ONWARD, Recorded, run

SAME, DIFFERENT, NOT_COMPARED = 0, 1, 2
SHOWN_VALUES, SHOWN_CHARACTERS = 5, 200


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="onward compare",
        usage="%(prog)s [--run-twice] PLAYBOOK [ARGUMENT ...]",
        description=f"{__doc__} It takes the arguments of ansible-playbook, and exits with 1 if results differ.",
        allow_abbrev=False,
    )
    parser.add_argument("--run-twice", action="store_true", help="let both engines run tasks with `check_mode: false`")
    options, rest = parser.parse_known_args(arguments)
    if not rest:
        parser.error("name a playbook")
    # Handlers that earlier runs are owed would show as differences.
    shared = ["--check", *([] if options.run_twice else ["-e", "onward_durable_handlers=false"]), *rest]
    legs = []
    try:
        for command in (ONWARD, ANSIBLE):
            legs.append(leg := run([*command, *shared], only_looks=not options.run_twice))
            if refused := [entry for entry in leg.entries if entry["status"] == "refused"]:
                return _refuse(refused)
    except KeyboardInterrupt:
        return 99
    except Exception as error:  # ansible-core's own, about the configuration.
        print(f"ERROR: {error}", file=sys.stderr)
        return NOT_COMPARED
    if not any(leg.entries for leg in legs):
        verdict = "Neither engine ran a task, so there is nothing to compare."
        print(f"{legs[0].complaint}\n{verdict}".strip(), file=sys.stderr)
        return NOT_COMPARED
    return _report(*legs)


def _refuse(tasks: list[comparison.Entry]) -> int:
    lines = dict.fromkeys(f"  {entry['place']}: {entry['task']}" for entry in tasks)
    heading = "ERROR: These tasks have `check_mode: false`, so each engine would really run them:"
    print(heading, *lines, "Nothing was changed. Add --run-twice if that is safe.", sep="\n", file=sys.stderr)
    return NOT_COMPARED


def _report(ours: Recorded, theirs: Recorded) -> int:
    found = comparison.differences(ours.entries, theirs.entries)
    for each in found:
        print(f"{each.place}: '{each.task}' differs on {each.host}")
        for name, *values in each.values[:SHOWN_VALUES]:
            one, other = (json.dumps(value)[:SHOWN_CHARACTERS] for value in values)
            print(f"  {name}\n    onward:           {one}\n    ansible-playbook: {other}")
    if ours.exit_code != theirs.exit_code:
        print(f"The exit codes differ: {ours.exit_code} under Onward, {theirs.exit_code} under ansible-playbook.")
        print(ours.errors if ours.exit_code else theirs.errors, end="")
    total = max(len(ours.entries), len(theirs.entries))
    print(f"{len(found)} of {total} results differ." if found else f"All {total} results are the same.")
    ratio = theirs.seconds / ours.seconds
    print(f"onward {ours.seconds:.2f} s, ansible-playbook {theirs.seconds:.2f} s ({ratio:.1f}x)")
    return DIFFERENT if found or ours.exit_code != theirs.exit_code else SAME
