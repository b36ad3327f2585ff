"""Checks a launch's answers against a form and a survey, and turns them into launch values."""

import copy
import json
import math
import re
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from msgspec.structs import replace

from onward.workflow import variables
from onward.workflow.model import Form, Launch, Question, Variable, Variables, Workflow
from onward.workflow.problems import InvalidField, Refused, Unreadable

CHOICE_TYPES = ("multiplechoice", "multiselect", "radio", "enum")
NUMBER_TYPES = ("integer", "float", "number")
TEXT_TYPES = ("text", "textarea", "password")


class Invalid(Exception):
    """The answer does not fit. The message completes a sentence about it and never quotes it."""


def answered(launch: Launch, workflow: Workflow) -> Launch:
    """Return the launch with its defaults filled in and its values worked out, or refuse it with every failure."""
    if launch.nested:
        return replace(launch, values=_with_defaults(workflow.survey, launch.answers))
    fields = launch.form.fields if launch.form else ()
    answers, failures = _checked(fields, launch.answers)
    from_form = _placed(fields, answers)
    values, survey_failures = _checked(workflow.survey, from_form)
    if failures or survey_failures:
        raise Refused(*dict.fromkeys(failures + survey_failures))
    # A default that the survey supplied is an answer from now on, so that a relaunch keeps it.
    kept = {name: value for name, value in values.items() if name in answers or name not in from_form}
    return replace(launch, answers=answers | kept, values=values)


def assumed(launch: Launch, workflow: Workflow, form: Form | None) -> Launch:
    """Return the launch values for a preview, which needs no question to be answered."""
    fields = form.fields if form else ()
    answers, _ = _checked(fields, launch.answers)
    return replace(launch, values=_with_defaults(workflow.survey, _placed(fields, answers)))


def to_ask(fields: Sequence[Question], survey: Sequence[Question]) -> list[Question]:
    """Return a form's fields, and the questions of the survey that they leave open."""
    from_form = {field.path[0] if field.path else field.name for field in fields if field.sent}
    return [*fields, *(question for question in survey if question.name not in from_form)]


def defaults(questions: Sequence[Question]) -> Variables:
    return {
        question.name: Variable(question.default, hidden=question.type == "password")
        for question in questions
        if question.default is not None
    }


def _with_defaults(questions: Sequence[Question], given: Variables) -> Variables:
    """Apply a survey without checking anything: it supplies defaults, and knows which answers are passwords."""
    passwords = {question.name for question in questions if question.type == "password"}
    return defaults(questions) | given | {name: replace(given[name], hidden=True) for name in passwords & given.keys()}


def shown(questions: Sequence[Question], given: Variables) -> list[Question]:
    """Return the fields whose dependencies hold. A field that is itself hidden holds no value."""
    dependents = defaultdict(list)
    for question in questions:
        for name, _ in question.dependencies:
            dependents[name].append(question)
    revealed: dict[str, Question] = {}
    waiting = list(questions)
    while waiting:
        question = waiting.pop()
        combine = any if question.any_dependency and question.dependencies else all
        tests = (name in revealed and _holds(revealed[name], given, wanted) for name, wanted in question.dependencies)
        if question.name not in revealed and combine(tests):
            revealed[question.name] = question
            waiting += dependents[question.name]
    return [question for question in questions if question.name in revealed]


def _holds(question: Question, given: Variables, wanted: Sequence[Any]) -> bool:
    try:
        value = _answer(question, given.get(question.name))
    except Invalid:
        return False
    if question.type == "checkbox":
        return any(variables.truth(each) is bool(value) for each in wanted)
    return any(_same(held, each) for held in (value if isinstance(value, list) else [value]) for each in wanted)


def from_text(question: Question, text: str) -> Any:
    """Return what somebody means by typing this text as the answer."""
    if question.type in NUMBER_TYPES and (number := variables.number(text)) is not None:
        return number
    if question.multiple:
        return [text] if text in question.choices else [part.strip() for part in text.split(",") if part.strip()]
    return text


def valid(question: Question, answer: Any) -> Any:
    """Return the answer in the question's type, or raise Invalid."""
    if isinstance(answer, str) and not question.in_survey:
        answer = from_text(question, answer)
    if question.multiple:
        if not isinstance(answer, list):
            raise Invalid(f"must be a list of {_listed(question.choices)}")
        return [_chosen(question, each) for each in answer]
    if question.type in CHOICE_TYPES:
        return _chosen(question, answer)
    if question.type in NUMBER_TYPES:
        return _number(question, answer)
    if question.type == "checkbox":
        if (checked := variables.truth(answer)) is None:
            raise Invalid("must be true or false")
        return checked
    if question.type == "yaml":
        return _yaml(answer)
    return _text(question, answer)


def _checked(questions: Sequence[Question], given: Variables) -> tuple[Variables, list[str]]:
    names = {question.name for question in questions}
    answers = {name: value for name, value in given.items() if name not in names}
    failures: list[str] = []
    for question in (asked := shown(questions, given)):
        sent = given.get(question.name)
        try:
            if (answer := _answer(question, sent)) is not None:
                hidden = question.type == "password" or bool(sent and sent.hidden)
                answers[question.name] = Variable(answer, hidden=hidden)
        except Invalid as reason:
            failures.append(InvalidField(question.name, str(reason)))
    for question in asked:
        if question.same_as and _value(answers, question.name) != _value(answers, question.same_as):
            failures.append(InvalidField(question.name, f'must be the same as "{question.same_as}"'))
    return answers, failures


def _value(answers: Variables, name: str) -> Any:
    return answers[name].value if name in answers else None


def _answer(question: Question, sent: Variable | None) -> Any:
    if sent and sent.evaluated:
        raise Invalid("cannot be checked under !vault: give it as plain data")
    answer = sent.value if sent else None
    # In a survey, empty text is an answer like any other, judged by its length.
    blank = answer == "" and not (question.in_survey and question.type in TEXT_TYPES)
    if answer is None or blank or (question.type == "password" and answer == variables.MASK):
        answer = question.default
    else:
        answer = valid(question, answer)
    if question.required and (answer is None or (answer == [] and not question.in_survey)):
        raise Invalid(f"is required{f' ({question.label})' if question.label else ''}")
    return answer


def _same(answer: Any, choice: Any) -> bool:
    """Compare as text too, since `-e size=2` can only give text. A boolean is never the text "yes"."""
    if isinstance(answer, str) and isinstance(choice, bool):
        return variables.truth(answer) is choice
    return isinstance(answer, bool) == isinstance(choice, bool) and (answer == choice or str(answer) == str(choice))


def _listed(choices: Sequence[Any]) -> str:
    return ", ".join(json.dumps(choice, ensure_ascii=False) for choice in choices)


def _chosen(question: Question, answer: Any) -> Any:
    for choice in question.choices:
        if _same(answer, choice):
            return choice
    raise Invalid(f"must be {'among' if question.multiple else 'one of'} {_listed(question.choices)}")


def _number(question: Question, answer: Any) -> Any:
    whole = question.type == "integer"
    if type(answer) is not int and (whole or type(answer) is not float or not math.isfinite(answer)):
        hint = f""", not text. On the command line, write -e '{{"{question.name}": 1}}'"""
        raise Invalid(f"must be {'an integer' if whole else 'a number'}{hint if isinstance(answer, str) else ''}")
    _within(answer, question.min_value, question.max_value, "")
    return answer


def _text(question: Question, answer: Any) -> str:
    if type(answer) in (int, float) and not question.in_survey:
        answer = str(answer)
    if not isinstance(answer, str):
        raise Invalid("must be text")
    _within(len(answer), question.min_length, question.max_length, " characters long")
    if question.pattern and not re.search(question.pattern, answer):
        raise Invalid(f"is not valid: {question.pattern_help or f'it must match {question.pattern}'}")
    if question.type == "datetime":
        try:
            datetime.fromisoformat(answer)
        except ValueError:
            raise Invalid("must be a date and time such as 2031-05-17T09:30") from None
    return answer


def _yaml(answer: Any) -> Any:
    try:
        return variables.plain(variables.parse_map(answer.encode())) if isinstance(answer, str) else answer
    except (Unreadable, UnicodeError) as error:
        raise Invalid(f"must be YAML: {error}") from None


def _within(measure: float, lowest: float | None, highest: float | None, unit: str) -> None:
    if lowest is not None and measure < lowest:
        raise Invalid(f"must be at least {lowest}{unit}")
    if highest is not None and measure > highest:
        raise Invalid(f"must be at most {highest}{unit}")


def _placed(fields: Sequence[Question], answers: Variables) -> Variables:
    """Apply `model` and `noOutput`."""
    moved = {field.name for field in fields if field.path or not field.sent}
    values = {name: answer for name, answer in answers.items() if name not in moved}
    for field in fields:
        if field.path and field.sent and (answer := answers.get(field.name)):
            name = str(field.path[0])
            holder = values.get(name, Variable(None))
            if holder.evaluated:
                raise Refused(f'cannot place "{field.name}" inside "{name}", which holds a !vault value')
            value = _put(copy.deepcopy(holder.value), field.path[1:], answer.value)
            values[name] = Variable(value, hidden=holder.hidden or (answer.hidden and len(field.path) == 1))
    return values


def _put(holder: Any, path: Sequence[str | int], value: Any) -> Any:
    if not path:
        return value
    step = path[0]
    if isinstance(step, int):
        holder = holder if isinstance(holder, list) else []
        holder += [None] * (step + 1 - len(holder))
    else:
        holder = holder if isinstance(holder, dict) else {}
        holder.setdefault(step, None)
    holder[step] = _put(holder[step], path[1:], value)
    return holder
