"""The link rules and relaunch, without any process or database."""

import json
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from onward.workflow import relaunch, rules
from onward.workflow.model import Condition, Kind, Link, Node, Settings, Status, Trigger, Variable, Workflow
from onward.workflow.problems import Refused
from onward.workflow.progress import NodeRun, Plan, Progress
from tests.workflow.support import CASES, SEEDED

ORDERS = [lambda count: 0, lambda count: count - 1, *(random.Random(seed).randrange for seed in range(6))]


def graph(*nodes):
    return Workflow(
        "test",
        tuple(
            Node(
                each["id"],
                each.get("kind", Kind.PLAYBOOK),
                each.get("target", "play.yml"),
                tuple(Link(target, trigger) for trigger in Trigger for target in each.get(trigger, ())),
                each.get("converge", False),
                Settings(if_extra_var=each.get("only_if")),
            )
            for each in nodes
        ),
    )


def simulate(plan, outcomes, pick=ORDERS[0], gives=None, basis=None, forgetful=False):
    """Return the ended job and the nodes that started. A forgetful run rebuilds itself from its records each step."""
    progress, started, running = Progress(plan), [], []
    while True:
        starting = [node.identifier for node in progress.advance(basis or {})]
        started, running = started + starting, running + starting
        if not running:
            assert progress.ended
            return progress, started
        if forgetful:
            progress = Progress(plan, progress.runs)
        name = running.pop(pick(len(running)))
        artifacts = {key: Variable(value) for key, value in (gives or {}).get(name, {}).items()}
        progress.end(name, NodeRun(outcomes.get(name, Status.SUCCESSFUL), len(started), 1.5, artifacts))


def failing(*names):
    return dict.fromkeys(names, Status.FAILED)


def again(progress, workflow=None, **options):
    old = progress.plan.workflow
    return Plan(workflow or old, kept=relaunch.kept(old, progress.runs, workflow or old), **options)


def having(progress, status):
    return sorted(name for name, run in progress.runs.items() if run.status is status)


def values(variables):
    return {name: variable.value for name, variable in variables.items()}


@pytest.mark.parametrize("case", json.loads((CASES / "rules.json").read_text()), ids=lambda case: case["id"])
def test_recorded_case_holds_in_any_finishing_order(case):
    for keep in [True] if "keep-succeeded" in case.get("tags", ()) else [True, False]:
        for number, pick in enumerate(ORDERS):
            plan = Plan(graph(*case["nodes"]))
            for run in case["runs"]:
                progress, started = simulate(plan, failing(*run["fail"]), pick, forgetful=number % 2 == 1)
                assert sorted(started) == sorted(run["ran"])
                assert having(progress, Status.DO_NOT_RUN) == sorted(run["do_not_run"])
                assert having(progress, Status.CARRIED) == sorted(run.get("carried", []))
                assert progress.verdict()[0] == run["status"]
                plan = again(progress, keep_succeeded=keep)


@st.composite
def graphs(draw):
    names = [f"n{number}" for number in range(draw(st.integers(1, 10)))]
    nodes = []
    for index, name in enumerate(names):
        later = st.lists(st.sampled_from(names[index + 1 :]), max_size=2) if names[index + 1 :] else st.just([])
        kind = draw(st.sampled_from([Kind.PLAYBOOK, Kind.PLAYBOOK, Kind.APPROVAL, Kind.PULL, Kind.SYSTEM_JOB]))
        nodes.append({"id": name, "kind": kind, "converge": draw(st.booleans())} | {on: draw(later) for on in Trigger})
    return graph(*draw(st.permutations(nodes)))


OUTCOMES = st.dictionaries(
    st.sampled_from([f"n{number}" for number in range(10)]),
    st.sampled_from([Status.FAILED, Status.ERROR, Status.CANCELED]),
)


@SEEDED
@given(graphs(), st.lists(OUTCOMES, min_size=1, max_size=3), st.integers(), st.booleans())
def test_every_graph_ends_and_no_node_runs_twice(workflow, rounds, seed, keep):
    plan = Plan(workflow)
    for number, outcomes in enumerate(rounds):
        basis = {"commit": str(number // 2)}
        progress, started = simulate(plan, outcomes, random.Random(seed).randrange, basis=basis)
        restored, _ = simulate(plan, outcomes, random.Random(seed).randrange, basis=basis, forgetful=True)
        assert len(started) == len(set(started))
        assert restored.runs == progress.runs
        assert not having(progress, Status.PENDING) + having(progress, Status.RUNNING)
        assert all(
            progress.nodes[name].kind is Kind.PULL for name in set(having(progress, Status.CARRIED)) & {*started}
        )
        plan = again(progress, keep_succeeded=keep)


@SEEDED
@given(graphs(), OUTCOMES, st.integers(0, 1000))
def test_workers_that_catch_up_with_each_other_decide_as_one_would(workflow, outcomes, seed):
    plan = again(simulate(Plan(workflow), outcomes)[0])
    alone, order = simulate(plan, {}, random.Random(seed).randrange)
    pick, choose = random.Random(seed).randrange, random.Random(seed + 1).randrange
    workers, unseen, started, running = [Progress(plan) for _ in range(3)], [{}, {}, {}], [], []
    while running or not started:
        worker = workers[turn := choose(3)]
        worker.catch_up(unseen[turn])
        if running:
            worker.end(running.pop(pick(len(running))), NodeRun(Status.SUCCESSFUL, len(started), 1.5))
        starting = [node.identifier for node in worker.advance({})]
        started, running = started + starting, running + starting
        changes = {name: worker.runs[name] for name in worker.take_changes()}
        unseen = [{} if number == turn else each | changes for number, each in enumerate(unseen)]
        if worker.ended:
            break
    assert (started, worker.runs) == (order, alone.runs)


def test_a_canceled_node_fires_nothing_and_cancels_the_workflow():
    workflow = graph({"id": "a", "always": ["b"], "failure": ["c"]}, {"id": "b"}, {"id": "c"}, {"id": "d"})
    progress, started = simulate(Plan(workflow), {"a": Status.CANCELED})
    assert (started, progress.verdict()[0]) == (["a", "d"], Status.CANCELED)


def test_a_later_parent_in_the_file_wins_a_key_whoever_ends_last():
    workflow = graph({"id": "a", "success": ["c"]}, {"id": "b", "success": ["c"]}, {"id": "c", "converge": True})
    for pick in ORDERS:
        progress, _ = simulate(Plan(workflow), {}, pick, {"a": {"x": {"a": 1}, "y": 1}, "b": {"x": {"b": 2}}})
        assert values(progress.received("c")) == {"x": {"b": 2}, "y": 1}


def test_workflow_artifacts_merge_parents_before_children():
    workflow = graph({"id": "child"}, {"id": "parent", "success": ["child"]})
    progress, _ = simulate(Plan(workflow), {}, gives={"child": {"x": "new"}, "parent": {"x": "old"}})
    assert values(progress.artifacts()) == {"x": "new"}


@pytest.mark.parametrize(
    ("expected", "artifact", "equal"),
    [
        *[("true", True, True), ("True", True, True), ("true", 1, False), ("1", True, False), ("1", 1.0, True)],
        *[
            ("1", "1", True),
            ("[1]", [True], False),
            ('{"a": 1}', {"a": 1}, True),
            ("null", None, True),
            ("a", "b", False),
        ],
    ],
)
def test_conditions(expected, artifact, equal):
    passed = {"key": Variable(artifact)}
    assert rules.holds(Condition("key", expected), passed) is equal
    assert rules.holds(Condition("key", expected, negated=True), passed) is not equal
    assert not rules.holds(Condition("other", expected), passed)
    assert not rules.holds(Condition("other", expected, negated=True), passed)


@pytest.mark.parametrize(("code", "status"), [(7, Status.SUCCESSFUL), (8, Status.FAILED)])
def test_a_conditional_link_handles_a_failure_only_if_it_fires(code, status):
    link = Link("b", Trigger.FAILURE, Condition("code", "7"))
    workflow = Workflow("test", (Node("a", links=(link,)), Node("b")))
    assert simulate(Plan(workflow), failing("a"), gives={"a": {"code": code}})[0].verdict()[0] is status


def test_a_cleanup_follows_each_new_attempt_unless_successes_are_kept():
    first, _ = simulate(Plan(graph({"id": "deploy", "always": ["cleanup"]}, {"id": "cleanup"})), failing("deploy"))
    assert relaunch.forecast(again(first), {}) == ([], ["cleanup"])
    assert simulate(again(first), {})[1] == ["deploy", "cleanup"]
    assert simulate(again(first, keep_succeeded=True), {})[1] == ["deploy"]


def test_a_pruned_node_passes_nothing_on_and_is_not_carried_later():
    workflow = graph({"id": "a", "failure": ["undo"], "success": ["b"]}, {"id": "undo", "success": ["b"]}, {"id": "b"})
    first, _ = simulate(Plan(workflow), failing("a", "b"), gives={"undo": {"stale": 1}})
    second, _ = simulate(again(first), failing("b"))
    assert (second.received("b"), second.artifacts(), having(second, Status.DO_NOT_RUN)) == ({}, {}, ["undo"])
    assert "undo" not in again(second).kept


def test_a_node_behind_a_skip_is_carried_and_one_with_another_target_is_not():
    nodes = [{"id": "skip", "only_if": "x", "success": ["a"]}, {"id": "a", "success": ["b"]}, {"id": "b"}]
    first, _ = simulate(Plan(graph(*nodes)), failing("b"))
    assert simulate(again(first), {})[1] == ["b"]
    nodes[1]["target"] = "other.yml"
    assert simulate(again(first, graph(*nodes)), {})[1] == ["a", "b"]


GATED = graph(
    {"id": "other"},
    {"id": "pull", "kind": Kind.PULL, "success": ["gate"], "failure": ["alarm"]},
    {"id": "gate", "kind": Kind.APPROVAL, "success": ["build"]},
    {"id": "build", "success": ["ship"]},
    {"id": "ship"},
    {"id": "alarm"},
)


@pytest.mark.parametrize(
    ("commit", "fails", "started"),
    [
        ("old", [], "pull other ship"),
        ("new", [], "pull other gate ship"),
        ("new", ["gate"], "pull other gate"),
        ("old", ["pull"], "pull other alarm"),
    ],
)
def test_a_carried_pull_fetches_first_and_a_stale_approval_is_asked_again(commit, fails, started):
    first, _ = simulate(Plan(GATED), failing("ship", "other"), basis={"repo": "old"})
    assert simulate(again(first), failing(*fails), basis={"repo": commit})[1] == started.split()


def test_a_relaunch_needs_something_that_it_could_recover():
    missing = NodeRun(Status.ERROR, missing_target=True)
    with pytest.raises(Refused, match="nothing to rerun"):
        relaunch.check_recoverable({"a": NodeRun(Status.SUCCESSFUL), "b": NodeRun(Status.DO_NOT_RUN)}, bool)
    with pytest.raises(Refused, match="cannot recover"):
        relaunch.check_recoverable({"a": missing}, lambda _: True)
    assert relaunch.check_recoverable({"a": missing}, lambda _: False) == []
    assert relaunch.check_recoverable({"a": NodeRun(Status.DO_NOT_RUN, halted=True)}, bool) == []
    assert '"a"' in relaunch.check_recoverable({"a": missing, "b": NodeRun(Status.FAILED)}, lambda _: True)[0]
