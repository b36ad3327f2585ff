"""Whatever a ledger's file holds or a host says of its ledger, the debt counts, can be shown and can be settled."""

import contextlib
import json
import tempfile
from pathlib import Path

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from onward.agent import ledger, wire
from onward.journal import overview, rules
from onward.journal.account import Account
from onward.journal.debt import digest
from onward.journal.home import Home
from tests.fuzz.values import anything, damaged, objects, records

ENTRY = f"old.{digest('a')}.handler.task.id"
ROUTE = "the route to a"
RESULT = {"results": [{"ansible_loop_var": "item", "item": 1}]}

lines = st.lists(records | anything, max_size=3).map(lambda some: "".join(f"{json.dumps(each)}\n" for each in some))
entries = objects(name=st.just(ENTRY), record=records, whole=st.booleans(), live=st.booleans())
answers = objects(
    user=st.just("root"),
    machine=st.text(),
    boot=st.text(),
    failures=st.lists(anything, max_size=2),
    entries=st.lists(entries | records.map(lambda record: {"name": ENTRY, "record": record}), max_size=3),
    root_names=st.lists(st.just(ENTRY)),
)


@contextlib.contextmanager
def account_of(ask):
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        patch.setenv("ONWARD_HOME", folder)
        with contextlib.closing(Home("new")) as home:
            yield Account("a", "key", "new", home, ask, lambda name: True), home


def over_the_wire(header):
    [(received, _)] = wire.Decoder().feed(wire.encode(header))
    return received


def use(account, home):
    """Do with each debt what a run and `onward handlers list` do."""
    account.note_holds()
    shown = [rules.explain(debt, account.hold_of(debt)) for debt in account.debts]
    for row in overview.summarize([], home.copies(), 2e9):
        shown += [row.host, row.handler, row.reason]
        json.dumps(row.as_json(), allow_nan=False)
    assert rules.as_it_was(RESULT, account.debts)["changed"]
    for debt in list(account.debts):
        assert not (debt.record.order or debt.record.released_here)  # Only this controller's user gives orders.
        account.amend([debt], {"unanswered": debt.record.unanswered + 1})
    account.settle()
    assert not account.has_undelivered
    assert all(text.isprintable() for text in (*shown, *account.problems))


@given(damaged(lines.map(str.encode)))
@example(b'{"unanswered": %d}\n' % (10**4300 - 1))
@example(b'{"task": "%s"}\n' % (b"\x7f" * (ledger.MAX_FILE - 20)))
@example(b"".join(b'{"%d": %s}\n' % (depth, b"[" * depth + b"]" * depth) for depth in (995, 1495, 9990, 9995, 99999)))
def test_any_file_is_one_debt(content):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, ENTRY).write_bytes(content)
        kept = ledger.Ledger(folder, "new", durable=False)

        def ask(route, request):
            return over_the_wire({"ledger": ledger.serve(kept, over_the_wire(request))})["ledger"]

        with account_of(ask) as (account, home):
            account.read_again([ROUTE])
            [debt] = account.debts
            use(account, home)
            assert account.claim(debt)
            account.remove([debt])
            account.settle()
        kept.close()
        assert not Path(folder).exists()


@given(damaged(lines.map(str.encode)))
def test_an_amendment_counts_whatever_came_before_it(content):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, ENTRY).write_bytes(content)
        kept = ledger.Ledger(folder, "new", durable=False)
        assert kept.apply([["amend", ENTRY, {"unanswered": 2}]]) == [None]
        assert [entry["record"]["unanswered"] for entry in kept.read()] == [2]


@given(st.lists(answers | anything, min_size=3, max_size=3))
@example([{"failures": ["\x1b[2J"]}] * 3)
def test_any_answer_of_a_host(said):
    def ask(route, request):
        return over_the_wire({"ledger": said[request["read"]]})["ledger"]

    with account_of(ask) as (account, home):
        account.take_answer(ROUTE, said[2])
        account.read_again([ROUTE])
        use(account, home)
