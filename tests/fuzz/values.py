"""Strategies for what a damaged file or a hostile host may hold."""

from dataclasses import fields

from hypothesis import strategies as st

from onward.journal.debt import Hold, Record, State

NAME = "run.host.handler.task.id"
WORDS = [*Hold.__members__, *State, "drop", "release", "gone", "root", "0:x", "\x1b[2J", "\ud800", "{{ 6 * 7 }}", NAME]
scalars = st.one_of(
    st.none(),
    st.booleans(),
    st.integers(),
    st.sampled_from([10**400, -(10**400), 10**4300 - 1]),
    st.floats(),
    st.text(max_size=8),
    st.sampled_from(WORDS),
)
anything = st.recursive(
    scalars,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
    max_leaves=5,
)


def objects(**likely):
    """Objects with these keys. Each may be missing, have its likely kind of value, or have any other."""
    return st.fixed_dictionaries({}, optional={name: kind | anything for name, kind in likely.items()})


records = st.dictionaries(st.sampled_from([each.name for each in fields(Record)]), scalars | anything, max_size=6)


@st.composite
def damaged(draw, whole):
    """The bytes, after a few cuts, insertions, repeats and runs of zeros."""
    content = draw(whole)
    for _ in range(draw(st.integers(0, 3))):
        start, end = sorted(draw(st.integers(0, len(content))) for _ in range(2))
        part = content[start:end]
        middle = draw(st.sampled_from([b"", part * 2, bytes(len(part))]) | st.binary(max_size=12).map(part.__add__))
        content = content[:start] + middle + content[end:]
    return content
