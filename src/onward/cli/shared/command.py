"""Argument parsing, exit codes and the printing of refusals."""

import argparse
import gc
import io
import json
import os
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NoReturn

from onward.cli.shared import text
from onward.workflow.problems import Problem, Refused

REFUSED = 1
UNSUCCESSFUL = 2
INTERRUPTED = 130

type Action = Callable[[argparse.Namespace], int]


class Parser(argparse.ArgumentParser):
    """Exit code 2 means that a workflow ran and failed, so a bad argument must not give it."""

    def error(self, message: str) -> NoReturn:
        self.print_usage(sys.stderr)
        self.exit(REFUSED, f"{self.prog}: {message}\n")


def parser(name: str, description: str | None) -> Parser:
    made = Parser(prog=f"onward {name}", description=description, allow_abbrev=False)
    add_json_option(made)
    return made


def with_actions(
    name: str, description: str | None, actions: Mapping[str, Action]
) -> tuple[Parser, dict[str, argparse.ArgumentParser]]:
    """Return the parser of a command such as `onward user add`, and that of each action."""
    chooser, parsers = Parser(prog=f"onward {name}", description=description), {}
    subparsers = chooser.add_subparsers(required=True, metavar="ACTION")
    for word, action in actions.items():
        parsers[word] = subparsers.add_parser(word, help=action.__doc__, description=action.__doc__, allow_abbrev=False)
        parsers[word].set_defaults(action=action)
        add_json_option(parsers[word])
    return chooser, dict(parsers)


def add_json_option(to: argparse.ArgumentParser) -> None:
    to.add_argument("--json", action="store_true", help="print only JSON on standard output")


def execute(action: Action, options: argparse.Namespace) -> int:
    gc.freeze()  # Taking the libraries' objects apart at exit would be a tenth of a short command.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    try:
        status = action(options)
        sys.stdout.flush()
        return status
    except BrokenPipeError:
        discard(sys.stdout.fileno())
    except Refused as refusal:
        tell(refusal.args)
    except OSError as error:
        tell([error])
    except KeyboardInterrupt:
        return INTERRUPTED
    return REFUSED


def tell(messages: Iterable[object]) -> None:
    for message in messages:
        print(message if isinstance(message, Problem) else f"onward: {message}", file=sys.stderr)


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2))


def print_rows(rows: Sequence[Mapping[str, Any]], columns: Sequence[str], as_json: bool) -> None:
    if as_json:
        print_json(rows)
    else:
        print(
            text.table(
                [[column.upper() for column in columns], *([_cell(row[each]) for each in columns] for row in rows)]
            )
        )


def _cell(value: Any) -> str:
    return ", ".join(value) if isinstance(value, list | tuple | dict) else "" if value is None else str(value)


def discard(descriptor: int) -> None:
    """Send all further output nowhere, once its reader has gone."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
