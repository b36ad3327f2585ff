"""Kills, freezes or fills the disk of the workflow command, the server, a worker and PostgreSQL, at seeded moments.

It needs root, to mount small disks in its scratch folder:  sudo unshare --mount .venv/bin/python -m bench.faults
It stops with a traceback at the first breach of the rules in tests/system/server/faults.py.
"""

import argparse
import random
from collections import Counter

from tests.system.server import faults

COLUMNS = ("faults", "playbooks", "interrupted", "relaunches", "refusals")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("victims", nargs="*", metavar="VICTIM", help=f"of {', '.join(faults.FAULTS)} (default: all)")
    parser.add_argument("--rounds", type=int, default=10, help="for each fault of each victim")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    if unknown := set(options.victims) - faults.FAULTS.keys():
        parser.error(f"there is no victim {', '.join(unknown)}")
    print(f"{'':<32}", *(f"{column:>11}" for column in COLUMNS))
    for victim in options.victims or faults.FAULTS:
        with faults.trial(victim, random.Random(f"{options.seed} {victim}")) as trial:
            trial.calibrate()
            for fault in faults.FAULTS[victim]:
                counts = sum((trial.round(fault) for _ in range(options.rounds)), Counter())
                print(f"{f'{victim}: {fault}':<32}", *(f"{counts[column]:>11}" for column in COLUMNS), flush=True)


if __name__ == "__main__":
    main()
