"""Who may launch, see and approve, and what somebody who cannot edit a workflow may give to its launch."""

from collections.abc import Iterable, Iterator

from msgspec import Struct

from onward.workflow import answers, settings, targets, variables
from onward.workflow.model import Access, Form, Launch, Library, Workflow
from onward.workflow.problems import InvalidField, Unreadable

ADMIN = "admin"
DESIGNER = "designer"
PUBLIC = "public"


class Actor(Struct, frozen=True):
    username: str
    roles: frozenset[str]

    @property
    def is_admin(self) -> bool:
        return ADMIN in self.roles

    def is_among(self, roles: Iterable[str]) -> bool:
        return self.is_admin or any(role == PUBLIC or role in self.roles for role in roles)


class UnaskedVariable(InvalidField):
    pass


class UnaskedSetting(InvalidField):
    pass


def as_admin(username: str) -> Actor:
    """Whoever runs a command could also edit the files and the store."""
    return Actor(username, frozenset({ADMIN}))


def of_launch(workflow: Workflow, form: Form | None) -> Access:
    return form.access if form else workflow.access


def may_answer(actor: Actor, access: Access, launcher: str, *, approving: bool) -> bool:
    if actor.username != launcher or actor.is_admin:
        return actor.is_among(access.approver_roles)
    return not approving or (access.allow_self_approval and actor.is_among(access.approver_roles))


def overreach(launch: Launch, workflow: Workflow, form: Form | None, library: Library) -> Iterator[InvalidField]:
    """Yield each variable and setting of a launch that the workflow does not ask for."""
    questions = answers.to_ask(form.fields if form else (), workflow.survey)
    declared = {question.name for question in questions}
    unpacked = {each.extra_vars_key for _, each in targets.walk(workflow, launch.settings, library)}
    targets_of = {question.name: question.path or (question.name,) for question in questions}
    for name, answer in launch.answers.items():
        path = targets_of.get(name, (name,))
        inner = answer.value if len(path) == 1 and path[0] in unpacked else None
        if name not in declared and "extra_vars" not in workflow.asks:
            yield UnaskedVariable(name, "is not in the form or survey, and ask_variables_on_launch is not set")
        elif name not in declared and variables.is_withheld(name):
            yield UnaskedVariable(name, "is an ansible_* variable, which only a form or survey can ask for")
        elif any(map(variables.is_withheld, _keys(inner))):
            yield UnaskedVariable(name, "cannot hold ansible_* keys, since extra_vars_key makes variables of them")
    yield from _unprompted(launch, workflow, library)


def _keys(answer: object) -> list[str]:
    if isinstance(answer, str):  # A `yaml` field reads its text as a map.
        try:
            answer = variables.parse_map(answer.encode())
        except Unreadable:
            return []
    return list(answer) if isinstance(answer, dict) else []


def _unprompted(launch: Launch, workflow: Workflow, library: Library) -> Iterator[InvalidField]:
    given = launch.settings
    for name, flag in settings.ASK_FLAGS.items():
        if getattr(given, name) not in (None, getattr(workflow.settings, name)) and name not in workflow.asks:
            yield UnaskedSetting(name, f"cannot be set at launch, since {flag} is not set")
    # A path could be a script, and a list of hosts would get the workflow's credentials.
    if "inventory" in workflow.asks and given.inventory not in (
        None,
        workflow.settings.inventory,
        *library.inventories,
    ):
        yield UnaskedSetting("inventory", "must be one that onward.yml names")
    if "limit" in workflow.asks and "@" in (given.limit or ""):
        yield UnaskedSetting("limit", "cannot hold @, which would read a file of the server")
