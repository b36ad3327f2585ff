"""`onward playbook`: a drop-in for `ansible-playbook`."""

from onward.run.entry import run_playbook


def main(arguments: list[str]) -> int:
    return run_playbook(arguments).exit_code
