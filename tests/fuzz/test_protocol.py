"""Both ends of a link. A host's answer is not trusted: it may fail a task or its host, and nothing more."""

import contextlib
import os
import socket
import subprocess
import sys
import tempfile

from hypothesis import example, given, settings
from hypothesis import strategies as st

from onward.agent import wire
from onward.transport import bootstrap
from onward.transport.link import Link
from onward.transport.route import LinkLost, RequestFailed
from tests.fuzz.values import anything, damaged, objects

answers = objects(id=st.just(0), worked=st.integers(), error=st.text(), rc=st.integers(), stdout=st.integers())
answers |= answers.map(lambda answer: answer | {"id": 0})
words = st.text("abc", min_size=1, max_size=2)
# Only requests that run nothing, and write nowhere but in the test's folder.
requests = st.fixed_dictionaries(
    {"op": st.sampled_from(["ping", "stage", "cancel", "park", "exit", "other"]), "name": words | st.integers()},
    optional={"id": anything, "staging": words | st.none(), "target": anything, "seconds": st.integers(1, 9) | words},
)


def frames(headers):
    return st.lists(st.tuples(headers, st.binary(max_size=20)), max_size=4)


def streams(headers):
    return damaged(frames(headers).map(lambda some: b"".join(wire.encode(*frame) for frame in some)))


def decode(pieces):
    decoder, found = wire.Decoder(), []
    with contextlib.suppress(wire.ProtocolError):
        for piece in pieces:
            found += decoder.feed(piece)
    return [wire.encode(*frame) for frame in found]


@given(frames(answers), st.integers(1, 30), st.binary(max_size=20))
def test_frames_arrive_whole_however_they_are_cut(sent, size, noise):
    stream = b"".join(encoded := [wire.encode(*frame) for frame in sent])
    pieces = [stream[start : start + size] for start in range(0, len(stream), size)]
    assert decode([*pieces, noise])[: len(sent)] == encoded


@given(st.binary(max_size=30).filter(lambda banner: bootstrap.READY not in banner), streams(answers))
@example(b"", wire.encode({"id": 0, "worked": 10**400}))
@example(b"", b"\0\1\0\0\0\0\0\0" + b"[" * 65536)
def test_a_call_ends_whatever_the_host_sends(banner, stream):
    (ours, theirs), (errors, their_errors) = socket.socketpair(), os.pipe()
    os.close(their_errors)
    with theirs:
        link = Link((ours.detach(), errors), timeout=1)
        theirs.sendall(banner + bootstrap.READY + wire.encode({"uid": 0}))
        link.await_hello(30)
        theirs.sendall(stream)
        theirs.shutdown(socket.SHUT_WR)
        try:
            assert link.call({"op": "ping"}, limit=30)[0]["id"] == 0
        except (LinkLost, RequestFailed):
            pass
        finally:
            link.close(0)
    assert 0 <= link.round_trip < 30


@contextlib.contextmanager
def agent(folder):
    program = bootstrap.program({"core": "none", "run": "run", "become": False, "keeps_ledger": False})
    command = [sys.executable, "-S", *bootstrap.python_arguments(len(program)), f"{folder}/staged-"]
    ours, theirs = socket.socketpair()
    with ours, subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=subprocess.DEVNULL) as process:
        theirs.close()
        try:
            assert ours.recv(len(bootstrap.READY), socket.MSG_WAITALL) == bootstrap.READY
            ours.sendall(program)
            assert wire.read_one(ours.fileno())[0]["uid"] == os.geteuid()
            yield ours
            ours.shutdown(socket.SHUT_WR)
            process.wait(20)
        finally:
            process.kill()


@settings(max_examples=settings.default.max_examples // 10)
@given(frames(requests), st.binary(max_size=20))
def test_the_agent_ends_with_its_input_and_leaves_nothing(sent, noise):
    with tempfile.TemporaryDirectory() as folder:
        with agent(folder) as link:
            link.sendall(wire.encode({"op": "stage", "staging": "x", "name": "x"}, b"secret"))
            link.sendall(wire.encode({"op": "ping", "id": 0}))
            assert (wire.read_one(link.fileno()) is not None, len(os.listdir(folder))) == (True, 1)
            link.sendall(b"".join(wire.encode(*frame) for frame in sent) + noise)
        assert os.listdir(folder) == []


def test_an_agent_that_is_receiving_is_not_silent(tmp_path):
    with agent(tmp_path) as link:
        link.sendall(wire.encode({"op": "stage", "staging": "x", "name": "x"}, bytes(9000))[:-1])
        assert wire.read_one(link.fileno()) == ({}, b"")
