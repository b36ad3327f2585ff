"""Whether the output that a page shows is what its command printed.

On a page, a line `...` stands for any lines, and `…` for any text within one. Everything else must be there in its
order, but for spacing and for what differs between runs and machines.
"""

import re
from itertools import groupby

MASK = "§"
VARYING = re.compile(
    r"""  \d+ (?:[.:-]\d+)+  # Seconds, times, dates, versions and addresses.
        | \d{5,}             # A run's number.
        | (?<!\S) /\S+       # An absolute path.
        | \*{3,}             # A banner, which is as wide as the terminal.
    """,
    re.VERBOSE,
)


def lines_of(text):
    """Return the lines without what varies. That includes the order of a table's rows that start with a time."""
    lines = (" ".join(VARYING.sub(MASK, line).split()) for line in text.splitlines() if line.strip())
    runs = groupby(lines, key=lambda line: line.startswith(MASK))
    return [line for are_timed, run in runs for line in (sorted(run) if are_timed else run)]


def fits(shown, printed):
    patterns = ("(?:.*\n)*" if line == "..." else f"{re.escape(line).replace('…', '.*')}\n" for line in lines_of(shown))
    return bool(re.fullmatch("".join(patterns), "".join(f"{line}\n" for line in lines_of(printed))))
