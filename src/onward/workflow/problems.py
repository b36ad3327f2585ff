"""What is wrong with an input, and where."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Literal


class Refused(Exception):
    """The request was not carried out and nothing changed. Each argument is one reason."""

    def __str__(self) -> str:
        return "\n".join(map(str, self.args))


class Missing(Refused):
    """What the request names does not exist."""


class Forbidden(Refused):
    """This user may not do it."""


class Conflict(Refused):
    """Something else happened first."""


class Unavailable(Refused):
    """The store cannot be reached just now. The same request may succeed later."""


class Unreadable(Exception):
    """A document cannot be read from this line on."""

    def __init__(self, line: int, message: str) -> None:
        super().__init__(message)
        self.line = line


class InvalidField(str):
    """A reason that is about one answer or setting."""

    field: str

    def __new__(cls, field: str, complaint: str) -> "InvalidField":
        reason = super().__new__(cls, f'"{field}" {complaint}')
        reason.field = field
        return reason


@dataclass(frozen=True)
class Problem:
    severity: Literal["error", "warning"]
    file: str
    line: int
    message: str
    workflow: str | None = None
    node: str | None = None

    def __str__(self) -> str:
        subjects = [f'{word} "{name}"' for word, name in [("workflow", self.workflow), ("node", self.node)] if name]
        subject = f"{', '.join(subjects)}: " if subjects else ""
        return f"{self.file}:{self.line}: {self.severity}: {subject}{self.message}"


@dataclass(frozen=True)
class Report:
    """Collects problems, and labels each with the file, workflow and node being read."""

    file: str
    workflow: str | None = None
    node: str | None = None
    problems: list[Problem] = field(default_factory=list)

    def error(self, line: int, message: str) -> None:
        self.problems.append(Problem("error", self.file, line, message, self.workflow, self.node))

    def warn(self, line: int, message: str) -> None:
        self.problems.append(Problem("warning", self.file, line, message, self.workflow, self.node))

    def on_node(self, identifier: str | None) -> "Report":
        return replace(self, node=identifier)


def errors(problems: Iterable[Problem]) -> list[Problem]:
    return [problem for problem in problems if problem.severity == "error"]


def quoted(names: Iterable[str]) -> str:
    return ", ".join(f'"{name}"' for name in names)
