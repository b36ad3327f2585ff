"""List the handlers that hosts are still owed, release held ones, or drop them."""

import argparse
import contextlib
import functools
import sys
from collections.abc import Callable, Sequence

from onward.cli.shared import command, text
from onward.journal import overview
from onward.journal.overview import Owed
from onward.workflow.problems import Refused

ACTIONS = {
    "list": "Show what is owed, and why",
    "release": "Make held debts due again",
    "drop": "Remove debts without running their handlers",
}
# These go to the engine as they are. True stands for those that take a value.
CONNECTION_OPTIONS = {
    ("-l", "--limit"): True,
    ("-u", "--user"): True,
    ("-e", "--extra-vars"): True,
    ("-f", "--forks"): True,
    ("-T", "--timeout"): True,
    ("--private-key",): True,
    ("--ssh-common-args",): True,
    ("--ssh-extra-args",): True,
    ("--become-user",): True,
    ("--become-method",): True,
    ("--become-password-file",): True,
    ("--connection-password-file",): True,
    ("--vault-id",): True,
    ("--vault-password-file",): True,
    ("-b", "--become"): False,
    ("-k", "--ask-pass"): False,
    ("-K", "--ask-become-pass"): False,
    ("-J", "--ask-vault-password"): False,
}


class _PassOn(argparse.Action):
    def __call__(self, parser: object, namespace: argparse.Namespace, value: object, name: str | None = None) -> None:
        word = self.option_strings[-1] + ("" if self.nargs == 0 else f"={value}")
        setattr(namespace, self.dest, [*(getattr(namespace, self.dest) or ()), word])


def main(arguments: list[str]) -> int:
    parser = command.Parser(prog="onward handlers", description=__doc__, allow_abbrev=False)
    actions = parser.add_subparsers(dest="action", required=True)
    for name, summary in ACTIONS.items():
        action = actions.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        action.add_argument("words", nargs="*", metavar="ID|HOST|HANDLER", help="which debts")
        action.add_argument("--host", action="append", default=[], help="only this host's debts")
        action.add_argument("--handler", action="append", default=[], help="only debts of this handler")
        action.add_argument("--all", action="store_true", help="every debt that qualifies")
        command.add_json_option(action)
        asking = action.add_argument_group("asking the hosts, with the options of `onward playbook`")
        asking.add_argument("-i", "--inventory", action=_PassOn)
        for names, takes_value in CONNECTION_OPTIONS.items():
            asking.add_argument(*names, action=_PassOn, dest="passed", nargs=None if takes_value else 0, metavar="X")
    return command.execute(handlers, parser.parse_args(arguments or ["list"]))


def handlers(options: argparse.Namespace) -> int:
    if not options.inventory:
        if options.passed:
            raise Refused(f"{options.passed[0].partition('=')[0]} is for asking the hosts, which needs -i INVENTORY")
        return _act(options, None, lambda: None)
    from onward.run.entry import preload

    preload()
    from onward.run.debts import asking
    from onward.upstream.startup import run_command_line

    stdout = sys.stdout

    def errand(hosts: Sequence[str], deliver: Callable[[], None]) -> int:
        with contextlib.redirect_stdout(stdout):
            return command.execute(functools.partial(_act, hosts=hosts, deliver=deliver), options)

    # The command line wants a playbook that exists. This one is never read.
    arguments = [*options.inventory, *(options.passed or ()), asking.__file__]
    with contextlib.redirect_stdout(sys.stderr):
        return run_command_line(arguments, asking.Asking(errand).executor, lambda parser: None)


def _act(options: argparse.Namespace, hosts: Sequence[str] | None, deliver: Callable[[], None]) -> int:
    known = [row for row in overview.debts() if hosts is None or any(entry.host_key in hosts for entry in row.entries)]
    rows = overview.choose(known, options.words, options.host, options.handler)
    if options.action == "list":
        command.print_json([row.as_json() for row in rows]) if options.json else _print_table(rows)
        return 0
    rows = _qualifying(options, rows)
    (overview.release if options.action == "release" else overview.drop)(rows)
    deliver()
    waiting = {entry.id for row in overview.debts() for entry in row.entries if entry.record.order}
    if options.json:
        command.print_json([row.as_json() | {"order": options.action if row.id in waiting else None} for row in rows])
        return 0
    for row in rows:
        done = "Released" if options.action == "release" else "Dropped"
        later = " The next run that reaches the host tells it so." if row.id in waiting else ""
        print(f"{done} '{row.handler}' of {row.host}.{later}")
    return 0


def _qualifying(options: argparse.Namespace, rows: list[Owed]) -> list[Owed]:
    is_release = options.action == "release"
    rows = [row for row in rows if row.hold or not is_release]
    is_chosen = options.words or options.host or options.handler
    if not rows and (is_chosen or not options.all):
        what = "held debt" if is_release else "debt"
        raise Refused(f"there is no {'such ' if is_chosen else ''}{what}. See `onward handlers list`")
    if len(rows) > 1 and not (is_chosen or options.all):
        raise Refused(f"{len(rows)} debts qualify. Name an id, a host or a handler, or give --all")
    return rows


def _print_table(rows: Sequence[Owed]) -> None:
    if not rows:
        print("No handler is owed.")
        return
    cells = (
        (row.id, row.host, row.handler, facts["since"] or "-", facts["kept"], row.reason)
        for row in rows
        if (facts := row.as_json())
    )
    print(text.table([("ID", "HOST", "HANDLER", "SINCE", "KEPT BY", "WHY"), *cells]))
