"""Print docs/reference.md, from the commands' own parsers and the code's defaults. `make reference` writes it."""

import argparse
import importlib
import os
from collections.abc import Iterable, Iterator, Sequence
from unittest import mock

from onward import cli
from onward.cli import compare
from onward.cli.shared import command
from onward.jobs import environment, plain
from onward.journal.runs import journal
from onward.linger import caller

# Each variable: its default or the function that reads it, what it sets, and the page that says more.
VARIABLES = {
    "ONWARD_HOME": ("`~/.local/state/onward`", "Where the controller keeps its state", "workflows.md#the-store"),
    "ONWARD_KEY_FILE": ("`ONWARD_HOME/secret.key`", "The key that seals all stored secrets", "deployment.md#backup"),
    "ONWARD_DATABASE": ("SQLite", "A `postgresql://` URL", "workers.md"),
    "ONWARD_LINGER": (caller.seconds, "Seconds for which the controller and agents wait", "playbooks.md#linger"),
    "ONWARD_JOURNAL_DAYS": (journal.kept_days, "Days for which a run can be resumed", "resume.md#the-journal"),
    "ONWARD_KEEP_DAYS": (environment.keep_days, "Days for which an ended job is kept", "workflows.md#the-store"),
    "ONWARD_MAX_JOBS": (environment.max_jobs, "Playbook jobs at once in one process", "workflows.md#what-runs"),
    "ONWARD_LEASE_SECONDS": (environment.lease_seconds, "A worker's lease on each job", "workers.md#failures"),
    "ONWARD_REQUESTS_PER_MINUTE": (environment.requests_per_minute, "A server's limit for each user", "api.md#limits"),
    "ONWARD_URL": ("None", "Where people reach the server", "server.md"),
}


class Parsing(BaseException):
    """Stops a command as it turns to its parser."""


def parser_of(name: str) -> argparse.ArgumentParser:
    def stop(parser: argparse.ArgumentParser, *_: object) -> None:
        raise Parsing(parser)

    module = importlib.import_module(f"onward.cli.{name}")
    with mock.patch.object(argparse.ArgumentParser, "parse_known_args", stop):
        try:
            getattr(module, "play", module.main)(["--help"])
        except Parsing as parsing:
            return parsing.args[0]
    raise SystemExit(f"`onward {name}` parsed no arguments")


def table(heading: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = ("| " + " | ".join(str(cell).replace("|", r"\|") for cell in row) + " |" for row in (heading, *rows))
    return "\n".join([next(lines), "|---" * len(heading) + "|", *lines])


def spellings(action: argparse.Action) -> list[str]:
    value = "|".join(action.choices or ()) or action.metavar or action.dest.upper()
    if not action.option_strings:
        return [{"?": "[{}]", "*": "[{} ...]", "+": "{} ..."}.get(action.nargs, "{}").format(value)]
    *short, last = action.option_strings
    return [*short, last if action.nargs == 0 else f"{last} {value}"]


def leaves(parser: argparse.ArgumentParser) -> list[argparse.ArgumentParser]:
    return list(parser._subparsers._group_actions[0].choices.values()) if parser._subparsers else [parser]


def describe(parser: argparse.ArgumentParser) -> tuple[str, list[str]]:
    """Return what a command does, and the paragraphs about its arguments."""
    from onward.upstream.startup import ansible_parser

    actions, description = [each for each in parser._actions if each.dest != "help"], parser.description.rstrip(".")
    if "--syntax-check" in parser._option_string_actions:  # Those of ansible-playbook depend on its version.
        theirs = {action.dest for action in ansible_parser()._actions}
        actions = [action for action in actions if action.dest not in theirs]
        description = f"{cli.COMMANDS[parser.prog.split()[1]]}. It takes the arguments of `ansible-playbook`"
    rows, others = [], []
    for action in sorted(actions, key=lambda action: bool(action.option_strings)):
        names = ", ".join(f"`{each}`" for each in spellings(action))
        if action.option_strings and (action.dest == "json" or not action.help):
            others.append("/".join(f"`{each}`" for each in action.option_strings))
        elif action.help:
            rows.append((names, action.help[0].upper() + action.help[1:]))
    paragraphs = [table(("Argument", "Meaning"), rows)] if rows else []
    return f"{description}.", paragraphs + ([f"It {'also ' * bool(rows)}takes {', '.join(others)}."] if others else [])


def synopsis(parser: argparse.ArgumentParser) -> str:
    if parser.usage:
        return parser.usage % {"prog": parser.prog}
    required = (spellings(action)[-1] for action in parser._actions if not action.option_strings or action.required)
    return " ".join([parser.prog, *(word.replace("playbook", "PLAYBOOK") for word in required)])


def sections(parser: argparse.ArgumentParser) -> Iterator[str]:
    for each in leaves(parser):
        yield f"### `{synopsis(each)}`"
        description, paragraphs = describe(each)
        yield from (description, *paragraphs)


def exit_codes() -> str:
    from onward.run.playbooks import Exit

    playbooks, workflows = "`playbook`, `resume`", "`workflow run`, `relaunch`"
    rows = [
        ("All", 0, "Success"),
        (playbooks, 1, "An error before or outside the tasks, or a refusal"),
        (playbooks, Exit.FAILED.value, "A host failed. For `playbook` also an unknown argument, as in Ansible"),
        (playbooks, Exit.UNREACHABLE.value, "A host was unreachable, or a playbook cannot be parsed"),
        (playbooks, 5, "A setting is invalid"),
        (f"{playbooks}, `compare`", plain.INTERRUPTED, "Interrupted"),
        ("`compare`", compare.DIFFERENT, "The engines differ"),
        ("`compare`", compare.NOT_COMPARED, "They could not be compared"),
        ("`doctor`", 1, "It found a problem"),
        ("`handlers` with `-i`", Exit.UNREACHABLE.value, "A host's ledger could not be read"),
        (workflows, command.UNSUCCESSFUL, "The workflow failed or was canceled"),
        (f"{workflows} and the rest", command.REFUSED, "Refused, with the reason on standard error"),
        ("The rest", command.INTERRUPTED, "Interrupted"),
    ]
    return table(("Command", "Code", "Meaning"), rows)


def page() -> Iterator[str]:
    yield "# Reference"
    yield "`make reference` writes this page from the code. `onward serve --openapi` describes [the API](api.md)."
    yield "## Environment variables"
    yield "Ansible's own settings apply as well. `XDG_STATE_HOME` and `XDG_CACHE_HOME` move the default folders."
    variables = (
        (f"[`{name}`]({link})", f"{default():g}" if callable(default) else default, meaning)
        for name, (default, meaning, link) in VARIABLES.items()
    )
    yield table(("Variable", "Default", "Sets"), variables)
    parsers = [parser_of(name) for name in cli.COMMANDS]
    yield "## Exit codes"
    yield exit_codes()
    yield "## Commands"
    yield "`onward --version` prints the versions of Onward and ansible-core. Every command takes `--help`."
    yield "With `--json`, where a command takes it, standard output holds only JSON."
    for parser in parsers:
        yield from sections(parser)


if __name__ == "__main__":
    for variable in VARIABLES:
        os.environ.pop(variable, None)
    print(*page(), sep="\n\n")
