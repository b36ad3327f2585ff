"""Harms runs at random points, against a real sshd, and counts the handlers that are lost or run twice.

It needs root, and changes nothing outside its scratch folders:  sudo .venv/bin/python -m bench.kills
"""

import argparse
import contextlib
import random
import sys
import tempfile
from collections import Counter
from pathlib import Path

from tests.support import Linger, Project
from tests.system.hosts import Hosts, Image
from tests.system.kills import KILLS, MUST_BE_ZERO, OTHER_HARMS, Range

HOSTS = 20
ONE_FOR_EACH_HOST = ("agent", "link", "frozen agent")
COLUMNS = ("faults", "points", "handlers", "held", "repeated", *MUST_BE_ZERO)


def rounds(harm, faults):
    """Yield the number of hosts in each round, and of its faults.

    A controller has one host, to be killed promptly. So has a power cut, since one fsync commits others' files too.
    """
    if harm in ONE_FOR_EACH_HOST:
        yield from ((size := min(HOSTS, faults - done), size) for done in range(0, faults, HOSTS))
    else:
        yield from [(1 if harm in ("controller", "power cut") else HOSTS, 1)] * faults


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=1000, help="how many, shared evenly between the harms")
    parser.add_argument("--harm", action="append", choices=KILLS + OTHER_HARMS, help=f"default: {', '.join(KILLS)}")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    seeded, totals = random.Random(options.seed), {harm: Counter() for harm in options.harm or KILLS}
    with contextlib.ExitStack() as stack:
        project = Project(Path(stack.enter_context(tempfile.TemporaryDirectory()), "kills"))
        stack.callback((image := Image()).remove)
        stack.callback((hosts := Hosts(image, project)).remove)
        stack.callback((linger := Linger(project)).end)
        shooting = Range(project, hosts, linger, HOSTS)
        if "power cut" in totals:
            stack.enter_context(shooting.ledger_on_a_disk())
        points = shooting.points()
        for index, (harm, counts) in enumerate(totals.items()):
            for size, faults in rounds(harm, len(range(index, options.kills, len(totals)))):
                stops = [(seeded.choice(points), seeded.uniform(0, 0.01)) for _ in range(size)]
                counts.update(found := shooting.round(harm, stops), faults=faults)
                if any(found[key] for key in MUST_BE_ZERO):
                    print(harm, stops, dict(found), shooting.harmed.text, sep="\n", file=sys.stderr)
        leftovers = shooting.leftovers()
    totals["all"] = sum(totals.values(), Counter())
    for row in [("harm", *COLUMNS), *((name, *(counts[key] for key in COLUMNS)) for name, counts in totals.items())]:
        print(f"{row[0]:<18}", *(f"{cell:>{len(name)}}" for cell, name in zip(row[1:], COLUMNS, strict=True)), sep="  ")
    print(f"Left behind: {', '.join(map(str, leftovers)) or 'nothing'}")
    return int(any(totals["all"][key] for key in MUST_BE_ZERO) or bool(leftovers))


if __name__ == "__main__":
    sys.exit(main())
