"""Deny an approval that waits in a workflow job."""

from onward.cli.shared import answering


def main(arguments: list[str]) -> int:
    return answering.main("deny", __doc__, arguments, approved=False)
