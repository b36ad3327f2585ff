"""The scheduler against a plain recursive reading of the block rules, and the wire against any bytes."""

import contextlib
import itertools

from hypothesis import given, settings
from hypothesis import strategies as st

from onward.agent import wire
from onward.play import batches
from onward.play.program import Block, Step, steps_of
from onward.play.scheduler import Scheduler, Standing

HOSTS = "abc"
steps = st.builds(lambda failing: Step(failing), st.frozensets(st.sampled_from(HOSTS), max_size=2))


def sequences(nodes):
    return st.lists(nodes, max_size=3).map(tuple)


programs = sequences(st.recursive(steps, lambda inner: st.builds(Block, *[sequences(inner)] * 3), max_leaves=15))


def walk(nodes, host, trace):
    """Return whether the host got through. A step's task is the set of hosts that it fails on."""
    for node in nodes:
        if isinstance(node, Step):
            trace.append(node)
            is_well = host not in node.task
        else:
            is_well = walk(node.body, host, trace) or bool(node.rescue and walk(node.rescue, host, trace))
            is_well = walk(node.always, host, trace) and is_well
        if not is_well:
            return False
    return True


@settings(max_examples=400)
@given(programs)
def test_lockstep_follows_the_block_rules_in_written_order(program):
    scheduler, traces, order = Scheduler(program, HOSTS, Standing()), {host: [] for host in HOSTS}, []
    while chosen := scheduler.next_in_lockstep():
        step, hosts = chosen
        order.append(step)
        for host in hosts:
            traces[host].append(step)
            if host in step.task:
                scheduler.fail(host)

    for host in HOSTS:
        is_well = walk(program, host, expected := [])
        assert (traces[host], host not in scheduler.standing.failed) == (expected, is_well)
    assert order == [step for step in steps_of(program) if step in order]


@given(st.integers(0, 50), st.lists(st.integers(-1, 9) | st.integers(0, 120).map("{}%".format), max_size=4))
def test_batches_hold_each_host_once(count, serial):
    split = batches.split(range(count), serial)
    assert all(split)
    assert list(itertools.chain(*split)) == list(range(count))


@given(st.lists(st.tuples(st.dictionaries(st.text(), st.integers()), st.binary())), st.integers(1, 40))
def test_frames_survive_any_cutting(frames, size):
    decoder, data = wire.Decoder(), b"".join(wire.encode(*frame) for frame in frames)
    assert [frame for piece in itertools.batched(data, size) for frame in decoder.feed(bytes(piece))] == frames


@given(st.binary(), st.binary(max_size=8))
def test_any_bytes_give_frames_or_a_protocol_error(header, noise):
    for data in (noise + header, len(header).to_bytes(4) + bytes(4) + header):
        with contextlib.suppress(wire.ProtocolError):
            assert all(isinstance(each, dict) for each, _ in wire.Decoder().feed(data))
