"""Approve an approval that waits in a workflow job."""

from onward.cli.shared import answering


def main(arguments: list[str]) -> int:
    return answering.main("approve", __doc__, arguments, approved=True)
