"""How `serial` splits a play's hosts."""

import itertools
from collections.abc import Sequence


def batch_size(entry: int | str, total: int) -> int:
    """Return the hosts that one entry of `serial` stands for: a count or a percentage. 0 or less means all."""
    if isinstance(entry, str) and entry.endswith("%"):
        return int(int(entry.replace("%", "")) / 100 * total) or 1
    return int(entry)


def split[T](hosts: Sequence[T], serial: Sequence[int | str]) -> list[Sequence[T]]:
    """The last entry of `serial` repeats until no host is left."""
    batches, start = [], 0
    entries = itertools.chain(serial, itertools.repeat(serial[-1] if serial else 0))
    while start < len(hosts):
        size = batch_size(next(entries), len(hosts))
        end = start + size if size > 0 else len(hosts)
        batches.append(hosts[start:end])
        start = end
    return batches
