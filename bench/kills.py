"""Kills runs at random points, against a real sshd, and counts the handlers that are lost or run twice.

It needs root, and changes nothing outside its scratch folders:  sudo .venv/bin/python -m bench.kills
"""

import argparse
import contextlib
import random
import sys
import tempfile
from collections import Counter
from pathlib import Path

from tests.support import Project
from tests.system.hosts import Hosts, Image
from tests.system.kills import Range

HOSTS = 9
# Agents and links die one for each host, so a turn is 20 kills.
TURN = (("controller", 1), ("agent", HOSTS), ("controller", 1), ("link", HOSTS))
COLUMNS = ("kills", "handlers", "lost", "repeated", "left_owed")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    seeded, totals = random.Random(options.seed), {victim: Counter() for victim, _ in TURN}
    with contextlib.ExitStack() as stack:
        project = Project(Path(stack.enter_context(tempfile.TemporaryDirectory())))
        stack.callback((image := Image()).remove)
        stack.callback((hosts := Hosts(image, project)).remove)
        shooting = Range(project, hosts, HOSTS)
        while sum(counts["kills"] for counts in totals.values()) < options.kills:
            for victim, size in TURN:
                # The first four messages only start the agent.
                stops = [(seeded.randint(5, shooting.points - 2), seeded.uniform(0, 0.01)) for _ in range(size)]
                totals[victim].update(shooting.round(victim, stops))
    totals["all"] = sum(totals.values(), Counter())
    for row in [("victim", *COLUMNS), *((name, *(counts[key] for key in COLUMNS)) for name, counts in totals.items())]:
        print("".join(f"{cell:<12}" for cell in row))
    return 1 if totals["all"]["lost"] else 0


if __name__ == "__main__":
    sys.exit(main())
