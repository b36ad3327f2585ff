"""Run, check, list and preview workflows."""

import argparse
import dataclasses
import os
from pathlib import Path
from typing import Any

from msgspec import to_builtins

from onward.cli.shared import command, keyboard, launch_options, questions, text
from onward.jobs import launch
from onward.jobs.processes.spawn import spawn
from onward.jobs.sources.project import Checkouts
from onward.workflow import answers, files, preview, settings
from onward.workflow.catalog import Catalog
from onward.workflow.formats.workflows import Definition
from onward.workflow.model import Kind, Settings
from onward.workflow.problems import Problem, errors
from onward.workflow.progress import Plan, Progress


def main(arguments: list[str]) -> int:
    actions = {"run": run, "check": check, "list": list_workflows, "preview": preview_workflow}
    chooser, parsers = command.with_actions("workflow", __doc__, actions)
    for name, parser in parsers.items():
        if name in ("run", "preview"):
            launch_options.add_to(parser)
        else:
            parser.add_argument("only", nargs="*", metavar="FILE_OR_NAME", help="default: the whole project")
        if name == "preview":
            parser.add_argument("--fail", action="append", default=[], metavar="NODE", help="a node whose job fails")
            parser.add_argument("--mermaid", action="store_true", help="print a Mermaid diagram")
    options = chooser.parse_args(arguments)
    return command.execute(options.action, options)


def run(options: argparse.Namespace) -> int:
    """Run a workflow and show each node's state."""
    given, folder = launch_options.launch_from(options), Path.cwd()
    with spawn(folder, folder) as server:  # It loads the engine while we load the rest.
        try:
            choice = launch.choose(folder, options.workflow, options.name, given.settings, fetch=True)
            command.tell(choice.warnings)
            if keyboard.is_attended():
                given = questions.ask(given, choice.workflow, choice.form)
            submission = launch.prepare(choice, given)

            from onward.cli.shared import running
            from onward.jobs import recovery

            with recovery.open_scheduler() as scheduler:
                return running.run(scheduler, submission, server, options.json)
        finally:
            server.kill()


def check(options: argparse.Namespace) -> int:
    """Report the errors and warnings of workflows and forms."""
    catalog, definitions, problems = _selected(options.only)
    problems += [problem for each in definitions for problem in catalog.problems(each, Settings())]
    problems = list(dict.fromkeys(problems))
    faults = errors(problems)
    doubts = [problem for problem in problems if problem.severity == "warning"]
    if options.json:
        lists = {"errors": faults, "warnings": doubts}
        command.print_json({name: [dataclasses.asdict(each) for each in found] for name, found in lists.items()})
        command.tell(faults)
    else:
        counts = {"workflow": len(definitions), "error": len(faults), "warning": len(doubts)}
        print(*problems, ", ".join(f"{count} {noun}{'s' * (count != 1)}" for noun, count in counts.items()), sep="\n")
    return command.REFUSED if faults else 0


def list_workflows(options: argparse.Namespace) -> int:
    """List the workflows found."""
    _, definitions, problems = _selected(options.only)
    command.tell(errors(problems))
    rows = [
        {
            "name": each.workflow.name,
            "file": each.workflow.file,
            "nodes": len(each.workflow.nodes),
            "errors": len(errors(each.report.problems)),
            "description": each.workflow.description,
        }
        for each in definitions
    ]
    command.print_rows(rows, ["name", "file", "nodes", "errors", "description"], options.json)
    return command.REFUSED if options.only and errors(problems) else 0


def _selected(references: list[str]) -> tuple[Catalog, list[Definition], list[Problem]]:
    """Return the named workflows, or all, with the problems of their files and forms."""
    folder = Path.cwd()
    named = [files.label(folder, Path(each)) for each in references if os.path.isfile(each)]
    catalog = Checkouts(folder).catalog(named)
    by_name = [catalog.launchable(each) for each in references if not os.path.isfile(each)]
    chosen = [each for each in catalog.definitions if not references or each.workflow.file in named]
    forms = [
        each
        for each in catalog.forms
        if not references or each.value.file in named or any(each.value is form for _, form in by_name)
    ]
    problems = [each for each in catalog.file_problems if not references or each.file in named]
    problems += [problem for each in forms for problem in each.report.problems]
    return catalog, chosen + [definition for definition, _ in by_name if definition not in chosen], problems


def preview_workflow(options: argparse.Namespace) -> int:
    """Show what would run, and launch nothing."""
    given = launch_options.launch_from(options)
    choice = launch.choose(Path.cwd(), options.workflow, options.name, given.settings, fetch=False)
    command.tell(choice.warnings)
    progress = preview.dry_run(
        Plan(choice.workflow, answers.assumed(given, choice.workflow, choice.form)), options.fail
    )
    status, explanation = progress.verdict()
    if options.json:
        diagram = {"mermaid": preview.mermaid(progress)} if options.mermaid else {}
        nodes = [
            {"identifier": name, "status": run.status, "elapsed": 0.0, "job": None}
            for name, run in progress.runs.items()
        ]
        command.print_json({"id": None, "status": status, "elapsed": 0.0, "artifacts": {}, "nodes": nodes} | diagram)
    elif options.mermaid:
        print(preview.mermaid(progress))
    else:
        print(
            text.table([("NODE", "STATUS", "RUNS", "WITH"), *(_preview_row(progress, name) for name in progress.nodes)])
        )
        print(f"\nThe workflow ends {status}. {explanation}".rstrip())
    return 0


def _preview_row(progress: Progress, name: str) -> tuple[str, ...]:
    node, plan = progress.nodes[name], progress.plan
    effective: dict[str, Any] = to_builtins(settings.effective(plan.workflow, node, plan.launch.settings))
    if node.kind is not Kind.PLAYBOOK and node.kind is not Kind.WORKFLOW:
        effective = {}
    shown = [f"{key}={','.join(each) if key == 'credentials' else each}" for key, each in effective.items() if each]
    target = f'{node.kind} "{node.target}"' if node.target else "nothing"
    return name, text.words(progress.runs[name].status), target, " ".join(shown)
