"""Surveys and forms, which both read as questions."""

import re
from typing import Any

from msgspec.structs import replace

from onward.workflow import answers, variables
from onward.workflow.formats.document import Vault
from onward.workflow.formats.entries import Entry, Item
from onward.workflow.model import Access, Form, Question
from onward.workflow.problems import Report

SURVEY_TYPES = ("text", "textarea", "password", "integer", "float", "multiplechoice", "multiselect")
FIELD_TYPES = ("text", "textarea", "password", "number", "checkbox", "radio", "enum", "datetime", "yaml")
_MODEL = re.compile(r"[^.\[\]]+(\[\d{1,3}\]|\.[^.\[\]]+){0,32}")


def read_access(entry: Entry) -> Access:
    approval = entry["approval"].entry()
    access = Access(entry["roles"].names(), approval["roles"].names(), bool(approval["allowSelf"].flag()))
    approval.warn_of_unknown_keys()
    return access


def read_survey(owner: Entry) -> tuple[Question, ...]:
    """Return the questions of a workflow's or a job template's survey, if it is enabled."""
    item = owner.first("survey_spec", "survey")
    if not owner["survey_enabled"].flag() or not item:
        return ()
    survey = item.entry()
    if item.is_map and not survey["spec"].is_list:
        owner.report.error(item.line, 'the survey needs "spec", a list of questions')
        return ()
    questions = _unique([(_question(entry), entry) for entry in survey["spec"].entries()], "survey variable")
    survey.warn_of_unknown_keys("name", "description")
    return questions


def read_form(entry: Entry) -> Form:
    fields = [(_field(each), each) for each in entry["fields"].entries()]
    names = {question.name for question, _ in fields}
    for question, each in fields:
        for other in filter(None, [question.same_as, *(name for name, _ in question.dependencies)]):
            if other not in names:
                entry.report.error(each.line, f'the field "{question.name}" refers to "{other}", which is no field')
    entry["type"].choice(("workflow",))
    credentials = entry["credentials"].entry()
    form = Form(
        name=entry.required("name", "the form") or "",
        workflow=entry.required("workflow", "the form") or "",
        file=entry.report.file,
        description=entry["description"].text() or "",
        fields=_unique(fields, "field name"),
        credentials={key: name for key in credentials.names() if (name := credentials[key].name())},
        access=read_access(entry),
    )
    entry.warn_of_unknown_keys()
    return form


def _unique(read: list[tuple[Question, Entry]], what: str) -> tuple[Question, ...]:
    questions: dict[str, Question] = {}
    for question, entry in read:
        if question.name and question.name in questions:
            entry.report.error(entry.line, f'repeated {what} "{question.name}"')
        questions[question.name] = question
    return tuple(questions.values())


def _question(entry: Entry) -> Question:
    owner = "the survey question"
    entry.required("type", owner)
    entry.required("required", owner)
    kind = entry["type"].choice(SURVEY_TYPES) or "text"
    question = Question(
        name=entry.required("variable", owner) or "",
        type=kind,
        label=entry.required("question_name", owner) or "",
        help=entry["question_description"].text() or "",
        required=bool(entry["required"].flag()),
        in_survey=True,
        choices=tuple(_list_or_lines(entry["choices"])),
        multiple=kind == "multiselect",
    )
    lowest, highest = entry["min"].number(), entry["max"].number()
    if kind in ("integer", "float"):
        question = replace(question, min_value=lowest, max_value=highest)
    elif kind not in answers.CHOICE_TYPES:
        question = replace(question, min_length=lowest, max_length=highest)
    question = _finished(question, entry)
    entry.warn_of_unknown_keys("new_question", "formattedChoices")
    return question


def _field(entry: Entry) -> Question:
    entry.required("type", "the field")
    regex = entry["regex"].entry()
    question = Question(
        name=entry.required("name", "the field") or "",
        type=entry["type"].choice(FIELD_TYPES) or "text",
        label=entry["label"].text() or "",
        help=entry["help"].text() or "",
        placeholder=entry["placeholder"].text() or "",
        required=bool(entry["required"].flag()),
        min_length=entry["minLength"].integer(),
        max_length=entry["maxLength"].integer(),
        min_value=entry["minValue"].number(),
        max_value=entry["maxValue"].number(),
        choices=tuple(_list_or_lines(entry["values"])),
        multiple=bool(entry["multiple"].flag()) and entry["type"].text() == "enum",
        pattern=_pattern(regex) if entry["regex"].is_map else None,
        pattern_help=regex["description"].text(),
        same_as=entry["sameAs"].text(),
        dependencies=tuple(
            (each.required("name", "the dependency") or "", tuple(_list_or_lines(each["values"])))
            for each in entry["dependencies"].entries()
        ),
        any_dependency=entry["dependencyFn"].choice(("and", "or")) == "or",
        path=_path(entry["model"]),
        sent=not entry["noOutput"].flag(),
    )
    question = _finished(question, entry)
    entry.warn_of_unknown_keys()
    return question


def _pattern(regex: Entry) -> str | None:
    expression = regex.required("expression", "the regex")
    try:
        re.compile(expression or "")
    except (re.error, OverflowError, RecursionError) as error:
        regex.report.error(regex["expression"].line, f"cannot read the regular expression: {error}")
        return None
    return expression


def _path(model: Item) -> tuple[str | int, ...]:
    text = model.text() or ""
    if text and not _MODEL.fullmatch(text):
        model.must_be("a path such as disk[0].size, with indexes below 1000")
        return ()
    return tuple(int(index) if index else key for index, key in re.findall(r"\[(\d+)\]|([^.\[\]]+)", text))


def _list_or_lines(item: Item) -> list[Any]:
    data = variables.plain(item.data())
    if isinstance(data, str):
        return [line.strip() for line in data.splitlines() if line.strip()]
    return [each for each in (data if isinstance(data, list) else [data]) if each not in (None, "")]


def _finished(question: Question, entry: Entry) -> Question:
    """Check that the question can be answered, and add its default."""
    if question.type in answers.CHOICE_TYPES and not question.choices:
        entry.report.error(entry.line, f'"{question.name}" has nothing to choose from')
    for lowest, highest in (question.min_length, question.max_length), (question.min_value, question.max_value):
        if lowest is not None and highest is not None and lowest > highest:
            entry.report.error(entry.line, f'the minimum of "{question.name}" is above its maximum')
    return replace(question, default=_default(question, entry["default"], entry.report))


def _default(question: Question, item: Item, report: Report) -> Any:
    default = _list_or_lines(item) if question.multiple else item.data()
    if default is None or default == []:
        return None
    if isinstance(default, str) and question.type in ("integer", "float"):
        default = answers.from_text(question, default)
    try:
        if question.type == "password" and default == variables.MASK:
            raise answers.Invalid(f"is {variables.MASK}, since an export leaves passwords out")
        if isinstance(default, Vault):
            raise answers.Invalid("is under !vault, but answers are plain data")
        return answers.valid(question, variables.plain(default))
    except answers.Invalid as reason:
        report.warn(item.line, f'the default of "{question.name}" is ignored: it {reason}')
        return None
