"""One seeded round of each fault, for each kind of process. bench/faults.py runs many, and in more setups."""

import random

import pytest

from tests.system.server import faults


@pytest.mark.parametrize("victim", ["command", "server", "worker", "postgresql"])
def test_a_fault_loses_nothing_repeats_nothing_and_leaves_nothing(victim):
    with faults.trial(victim, random.Random(victim)) as trial:
        counts = [trial.round(fault) for fault in faults.FAULTS[victim]]
    assert all(each["playbooks"] >= len(faults.STEPS) for each in counts)
