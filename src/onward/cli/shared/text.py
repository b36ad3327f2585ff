"""Jobs and nodes as plain text."""

from collections.abc import Iterable, Sequence

from onward.workflow.model import Status

MARKS = {
    Status.PENDING: ("·", "dim"),
    Status.RUNNING: ("▶", "blue"),
    Status.SUCCESSFUL: ("✓", "green"),
    Status.FAILED: ("✗", "red"),
    Status.ERROR: ("!", "red"),
    Status.CANCELED: ("■", "dark_orange"),
    Status.SKIPPED: ("»", "bright_black"),
    Status.DO_NOT_RUN: ("-", "dim"),
    Status.CARRIED: ("↻", "green"),
}
"""Each status has an icon as well as a colour."""


def words(status: Status) -> str:
    return status.replace("_", " ")


def duration(seconds: float) -> str:
    if seconds < 60:
        return f"{seconds:.1f}s"
    minutes, rest = divmod(int(seconds), 60)
    return f"{minutes}m{rest:02}s" if minutes < 60 else f"{minutes // 60}h{minutes % 60:02}m"


def table(rows: Iterable[Sequence[object]]) -> str:
    cells = [[str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)
