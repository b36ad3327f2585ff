"""Argument parsing, exit codes and the printing of refusals."""

import argparse
import io
import json
import os
import sys
from collections.abc import Callable, Iterable
from typing import Any, NoReturn

from onward.workflow.problems import Problem, Refused

REFUSED = 1
UNSUCCESSFUL = 2
INTERRUPTED = 130


class Parser(argparse.ArgumentParser):
    """Exit code 2 means that a workflow ran and failed, so a bad argument must not give it."""

    def error(self, message: str) -> NoReturn:
        self.print_usage(sys.stderr)
        self.exit(REFUSED, f"{self.prog}: {message}\n")


def parser(name: str, description: str | None) -> Parser:
    made = Parser(prog=f"onward {name}", description=description, allow_abbrev=False)
    add_json_option(made)
    return made


def add_json_option(to: argparse.ArgumentParser) -> None:
    to.add_argument("--json", action="store_true", help="print only JSON on standard output")


def execute(action: Callable[[argparse.Namespace], int], options: argparse.Namespace) -> int:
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


def discard(descriptor: int) -> None:
    """Send all further output nowhere, once its reader has gone."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
