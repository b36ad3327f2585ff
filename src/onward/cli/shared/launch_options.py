"""The options by which `run` and `preview` give launch values and settings."""

import argparse
import os
import re
from pathlib import Path

from onward.jobs import plain
from onward.workflow import files, variables
from onward.workflow.model import Launch, Settings, Variable, Variables
from onward.workflow.problems import Problem, Refused, Unreadable

_WORD = re.compile(r"""(?:\{\{.*?\}\}|\{%.*?%\}|(?<==)"(?:\\.|[^"\\])*"|(?<==)'[^']*'|\S)+""", re.DOTALL)
_DOCUMENT = re.compile(r"\s*([{\[]|---|[\w.-]+:\s)")


def add_to(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("workflow", metavar="FILE_OR_NAME", help="a workflow or a form, by its file or its name")
    parser.add_argument("--name", help="the workflow to take from a file that holds several")
    repeatable = {
        ("-i", "--inventory"): "a name from onward.yml, a path, or comma-separated hosts",
        ("-e", "--extra-vars"): "answers and variables: key=value, YAML or JSON, or @file",
        ("-l", "--limit"): "a host pattern",
        ("-t", "--tags"): "run only the tasks with these tags",
        ("--skip-tags",): "leave out the tasks with these tags",
        ("--scm-branch",): "the branch, tag or commit of playbook repositories",
    }
    for flags, summary in repeatable.items():
        parser.add_argument(*flags, action="append", default=[], help=summary)


def launch_from(options: argparse.Namespace) -> Launch:
    settings = Settings(
        inventory=_once("--inventory", options.inventory),
        limit=_once("--limit", options.limit),
        job_tags=",".join(filter(None, options.tags)) or None,
        skip_tags=",".join(filter(None, options.skip_tags)) or None,
        scm_branch=_once("--scm-branch", options.scm_branch),
    )
    answers = {name: value for text in options.extra_vars for name, value in extra_vars(text).items()}
    return Launch(plain.username(), answers=answers, settings=settings)


def _once(flag: str, values: list[str]) -> str | None:
    if len(values) > 1:
        raise Refused(f"a workflow takes {flag} only once")
    return values[0] or None if values else None


def extra_vars(text: str) -> Variables:
    """Read one -e. No message quotes it, since it may hold a password."""
    is_file = text.startswith("@")
    if not is_file and not _DOCUMENT.match(text):
        return dict(map(_assignment, _WORD.findall(text)))
    place = text[1:] if is_file else "--extra-vars"
    try:
        source = files.read_bytes(Path(os.path.expanduser(place))) if is_file else os.fsencode(text)
        if source.startswith(b"$ANSIBLE_VAULT"):
            raise Unreadable(1, "a workflow cannot take a file that is encrypted as a whole. Use !vault values")
        return variables.written(variables.parse_map(source), trusted=False)
    except Unreadable as error:
        raise Refused(Problem("error", place, error.line, str(error))) from None
    except TypeError:
        raise Refused(Problem("error", place, 1, "the variables must be a map")) from None


def _assignment(word: str) -> tuple[str, Variable]:
    name, equals, value = word.partition("=")
    if not name or not equals:
        raise Refused('--extra-vars takes key=value, YAML or JSON, or @file. Quote a value with spaces: key="a b"')
    if len(value) > 1 and value[0] == value[-1] and value[0] in "'\"":
        value = value[1:-1].replace(f"\\{value[0]}", value[0])
    return name, Variable(value)
