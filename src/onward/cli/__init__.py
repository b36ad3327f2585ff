"""The `onward` command. Each subcommand is a module with `main(arguments) -> int`, imported only when called."""

import importlib
import sys

COMMANDS = {
    "playbook": "Run playbooks, as ansible-playbook does",
    "resume": "Continue a failed, canceled or killed playbook job at the task where each host stopped",
    "handlers": "List, release or drop the handlers that hosts are still owed",
    "tags": "Show what each tag of a playbook reaches, and its hazards",
    "compare": "Run a playbook in check mode under Onward and ansible-playbook, and show what differs",
    "workflow": "Run, check, list and preview workflows",
    "relaunch": "Run a workflow job again, from its failed node or from the first",
    "jobs": "List jobs, or show one with its nodes",
    "logs": "Print a job's output",
    "approve": "Approve an approval that waits in a workflow job",
    "deny": "Deny an approval that waits in a workflow job",
    "cancel": "Cancel a workflow job, or the job of one node",
    "serve": "Serve the project to a team: pages, API and schedules",
    "worker": "Run jobs from the PostgreSQL database in ONWARD_DATABASE",
    "user": "Add, change, list and remove the server's users",
    "token": "Create, list and revoke API tokens",
    "credential": "Store, list and remove encrypted credentials",
    "prune": "Remove old jobs",
    "doctor": "Check the installation, SSH access and each host's Python",
    "completion": "Print the script that completes commands and flags in bash and zsh",
}


def usage() -> str:
    rows = "".join(f"  {name:<12}{summary}\n" for name, summary in COMMANDS.items())
    return f"usage: onward COMMAND [ARGUMENT ...]\n\n{rows}\n`onward COMMAND --help` describes one command."


def dispatch(arguments: list[str]) -> int:
    match arguments:
        case [name, *rest] if name in COMMANDS:
            status: int = importlib.import_module(f"onward.cli.{name}").main(rest)
            return status
        case ["--version"]:
            from importlib.metadata import version

            print(f"onward {version('onward')} (ansible-core {version('ansible-core')})")
            return 0
        case ["help", name, *rest] if name in COMMANDS:
            return dispatch([name, *rest, "--help"])
        case ["-h" | "--help" | "help"]:
            print(usage())
            return 0
        case [name, *_]:
            print(f"onward: there is no command {name!r}. {_hint(name)}", file=sys.stderr)
            return 2
    print(usage(), file=sys.stderr)
    return 2


def _hint(word: str) -> str:
    from difflib import get_close_matches

    is_for_playbook = word.startswith("-") or word.endswith((".yml", ".yaml"))
    nearest = ["playbook"] if is_for_playbook else get_close_matches(word, COMMANDS, 1)
    return f"Did you mean `onward {nearest[0]}`?" if nearest else "`onward --help` lists them."


def main() -> None:
    sys.exit(dispatch(sys.argv[1:]))
