"""A damaged journal is refused with a reason, or is read as an earlier state of itself. It never says anything else."""

import base64
import contextlib
import struct
import tempfile
import zlib
from itertools import pairwise
from pathlib import Path

from hypothesis import example, given
from hypothesis import strategies as st

from onward.journal.runs.history import History
from onward.journal.runs.sealed import START, Sealed
from onward.run.resume.walks import Walk
from onward.workflow.problems import Refused
from tests.fuzz.values import damaged

KEY = base64.urlsafe_b64encode(bytes(32))
WHOLE = next(Path(__file__).parents[1].glob("system/stored/0.1.0/home/journals/*")).read_bytes()


def read(content, reader):
    with tempfile.NamedTemporaryFile(buffering=0) as file:
        file.write(content)
        with contextlib.closing(Sealed.open(Path(file.name), KEY)) as sealed:
            return reader(sealed)


def chunks(sealed):
    return list(sealed.chunks())


def plan(sealed):
    history = History(sealed)
    return [Walk.of(history, trail, "Configure", trail.came_through).cut for trail in history.trails.values()]


def chunk_of(body, length):
    return struct.pack("!II", length, zlib.crc32(length.to_bytes(4))) + body


CHUNKS = read(WHOLE, chunks)
OFFSETS = [*(offset for offset, _ in CHUNKS), len(WHOLE)]
PIECES = [WHOLE[start:end] for start, end in pairwise(OFFSETS)]
forged = st.binary(max_size=40).map(lambda body: chunk_of(body, len(body)))
rearranged = st.builds(
    lambda end, more: WHOLE[:end] + b"".join(more),
    st.sampled_from(OFFSETS),
    st.lists(st.sampled_from(PIECES) | forged | st.integers(0, 2**32 - 1).map(lambda n: chunk_of(b"", n)), max_size=3),
)


def test_the_journal_to_damage_is_sound():
    assert read(WHOLE, plan) == [2]


@given(st.integers(START, len(WHOLE)))
def test_one_that_is_only_cut_off_is_never_refused(size):
    assert read(WHOLE[:size], chunks) == CHUNKS[: sum(end <= size for end in OFFSETS[1:])]


@given(damaged(st.just(WHOLE) | rearranged))
@example(WHOLE[:START] + chunk_of(b"abc", 3) + b"more")
def test_any_damage(content):
    with contextlib.suppress(Refused):
        found = read(content, chunks)
        assert found == CHUNKS[: len(found)]
        assert all(content.startswith(WHOLE[:end]) == (count < len(found)) for count, end in enumerate(OFFSETS[1:]))
        assert all(cut <= 2 for cut in read(content, plan))
