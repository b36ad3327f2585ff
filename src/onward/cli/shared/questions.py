"""Asks on the terminal for the answers that a launch did not give."""

import getpass
import sys
from collections.abc import Sequence

from msgspec.structs import replace

from onward.workflow import answers
from onward.workflow.model import Form, Launch, Question, Variable, Variables, Workflow
from onward.workflow.problems import Refused


def ask(launch: Launch, workflow: Workflow, form: Form | None) -> Launch:
    return replace(
        launch, answers=_ask_all(answers.to_ask(form.fields if form else (), workflow.survey), launch.answers)
    )


def _ask_all(questions: Sequence[Question], given: Variables) -> Variables:
    given, asked = dict(given), set(given)
    # An answer can reveal a field that was written before it.
    while shown := [each for each in answers.shown(questions, given) if each.name not in asked]:
        asked.add(shown[0].name)
        if answer := _ask_one(shown[0]):
            given[shown[0].name] = answer
    return given


def _ask_one(question: Question) -> Variable | None:
    """Return None to leave the answer to the default."""
    if question.help:
        print(question.help, file=sys.stderr)
    while True:
        try:
            if text := _read(question):
                return Variable(answers.valid(question, answers.from_text(question, text)))
            if question.default is not None or not question.required:
                return None
            raise answers.Invalid("is required")
        except answers.Invalid as reason:
            print(f"The answer {reason}.", file=sys.stderr)
        except EOFError:
            raise Refused(f'the input ended before "{question.name}" was answered') from None


def _read(question: Question) -> str:
    prompt = question.label or question.name
    if question.choices:
        prompt += f" ({', '.join(map(str, question.choices))}{'; separate several by commas' * question.multiple})"
    if question.type == "password":
        return getpass.getpass(f"{prompt}: ", sys.stderr)
    if question.default is not None:
        prompt += f" [{', '.join(map(str, question.default)) if question.multiple else question.default}]"
    print(f"{prompt}: ", end="", file=sys.stderr, flush=True)
    if not (line := sys.stdin.readline()):
        raise EOFError
    return line.rstrip("\r\n")
