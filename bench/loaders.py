"""Feeds damaged workflow files, forms and onward.yml to their loaders, and stops at the first crash."""

import argparse
from collections import Counter

from hypothesis import HealthCheck, given, seed, settings

from tests.workflow import fuzzing


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=20_000)
    parser.add_argument("--seed", type=int, default=1)
    options, refused = parser.parse_args(), Counter()

    @seed(options.seed)
    @settings(max_examples=options.files, deadline=None, database=None, suppress_health_check=list(HealthCheck))
    @given(fuzzing.damaged())
    def feed(file):
        refused[fuzzing.check(*file)] += 1

    feed()
    print(f"{refused.total():,} files: {refused[True]:,} refused with a line, {refused[False]:,} loaded, no crash")


if __name__ == "__main__":
    main()
