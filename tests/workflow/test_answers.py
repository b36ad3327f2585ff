"""Surveys, forms and the text of -e."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from onward.cli.shared.launch_options import extra_vars
from onward.workflow import answers
from onward.workflow.model import Launch, Variable
from onward.workflow.problems import Refused
from tests.workflow.support import SEEDED, node, survey, workflow


def launch_values(project, reference, sent):
    definition, form = project.catalog().launchable(reference)
    launch = Launch(form=form, answers={name: Variable(value) for name, value in sent.items()})
    return {name: each.value for name, each in answers.answered(launch, definition.workflow).values.items()}


@pytest.mark.parametrize(
    ("question", "valid", "invalid"),
    [
        ({"type": "text", "min": 2, "max": "3"}, ["ab", "abc"], ["a", "abcd", 12, None]),
        ({"type": "integer", "min": 0, "max": 9}, [0, 9], [-1, 10, True, "3", 1.5]),
        ({"type": "float", "max": 1.5}, [1, 1.5], [1.6, False, "1", float("nan")]),
        ({"type": "multiplechoice", "choices": "yes\n\nno"}, ["yes"], ["", "maybe", True, ["yes"]]),
        ({"type": "multiselect", "choices": ["a", "b"]}, [["a"], ["b", "a"]], ["a", ["a", "c"]]),
    ],
)
def test_survey_types(project, question, valid, invalid):
    project.define(workflow("w", node("a"), **survey({"variable": "v"} | question)))
    assert [launch_values(project, "w", {"v": answer})["v"] for answer in valid] == valid
    for answer in invalid:
        with pytest.raises(Refused, match='"v"'):
            launch_values(project, "w", {"v": answer})


def test_survey_defaults(project):
    questions = survey(
        {"variable": "count", "type": "integer", "default": "3"},
        {"variable": "empty", "default": "", "required": False},
        {"variable": "secret", "type": "password", "default": "hunter2"},
    )
    project.define(
        workflow("w", node("a"), **questions), workflow("off", node("a"), **questions | {"survey_enabled": False})
    )
    assert launch_values(project, "w", {"secret": "$encrypted$"}) == {"count": 3, "secret": "hunter2"}
    assert launch_values(project, "off", {}) == {}


FIELDS = [
    {"name": "host", "type": "text", "required": True, "regex": {"expression": "^web", "description": "a web host"}},
    {"name": "size", "type": "number", "maxValue": 50, "model": "disk[1].size", "default": 10},
    {"name": "backup", "type": "checkbox", "default": False},
    {"name": "when", "type": "datetime", "required": True, "dependencies": [{"name": "backup", "values": [True]}]},
    {"name": "zones", "type": "enum", "multiple": True, "values": ["a", "b"]},
    {"name": "more", "type": "yaml"},
    {"name": "password", "type": "password", "minLength": 4},
    {"name": "repeat", "type": "password", "sameAs": "password", "noOutput": True},
]


@pytest.fixture
def form(project):
    project.define(workflow("w", node("a")))
    project.write("forms/f.yml", {"name": "f", "type": "workflow", "workflow": "main.yml", "fields": FIELDS})
    assert project.problems("error") + project.problems("warning") == []
    return project


def test_a_form_places_converts_and_leaves_out(form):
    sent = {
        "host": "web1",
        "size": "20",
        "when": "junk",
        "zones": ["a"],
        "more": "k: 1",
        "password": "abcd",
        "repeat": "abcd",
    }
    expected = {"host": "web1", "backup": False, "zones": ["a"], "more": {"k": 1}, "password": "abcd"}
    assert launch_values(form, "f", sent) == expected | {"disk": [None, {"size": 20}]}


def test_a_form_lists_every_failure_and_quotes_no_answer(form):
    with pytest.raises(Refused) as refusal:
        launch_values(form, "f", {"host": "db", "size": 51, "backup": "yes", "password": "xyz", "repeat": "other"})
    assert [reason.split('"')[1] for reason in refusal.value.args] == ["host", "size", "when", "password", "repeat"]
    assert "xyz" not in str(refusal.value)


def test_an_unknown_field_type_is_named(project):
    project.define(workflow("w", node("a")))
    project.write(
        "forms/f.yml", {"forms": [{"name": "f", "workflow": "w", "fields": [{"name": "x", "type": "table"}]}]}
    )
    assert '"table"' in project.refusal("workflow", "run", "f")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a=1 b='x y' c=\"it's\" d=e=f g=", {"a": "1", "b": "x y", "c": "it's", "d": "e=f", "g": ""}),
        ("a={{ 1 + 1 }}", {"a": "{{ 1 + 1 }}"}),
        ("a: [1]", {"a": [1]}),
    ],
)
def test_extra_vars(text, expected):
    assert extra_vars(text) == {name: Variable(value) for name, value in expected.items()}


@SEEDED
@given(
    st.dictionaries(
        st.text(max_size=9), st.text() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.none()
    )
)
def test_json_extra_vars_arrive_unchanged_as_data(values):
    assert extra_vars(json.dumps(values)) == {name: Variable(value) for name, value in values.items()}
