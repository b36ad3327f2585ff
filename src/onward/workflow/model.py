"""A workflow definition, whichever shape it was written in. Jobs store these, so a new field needs a default."""

from enum import StrEnum
from typing import Any

from msgspec import Struct


class Status(StrEnum):
    PENDING = "pending"
    RUNNING = "running"
    SUCCESSFUL = "successful"
    FAILED = "failed"
    ERROR = "error"  # The job could not start, or its process was lost.
    CANCELED = "canceled"
    # Only a node has these, and they involve no job of its own.
    SKIPPED = "skipped"
    DO_NOT_RUN = "do_not_run"
    CARRIED = "carried"


UNFINISHED = frozenset({Status.PENDING, Status.RUNNING})
FAILURES = frozenset({Status.FAILED, Status.ERROR})
UNSUCCESSFUL = FAILURES | {Status.CANCELED}


class Kind(StrEnum):
    """What a node runs, under AWX's names."""

    PLAYBOOK = "job_template"
    WORKFLOW = "workflow_job_template"
    APPROVAL = "workflow_approval"
    PULL = "project"
    INVENTORY_SOURCE = "inventory_source"
    SYSTEM_JOB = "system_job_template"


class Trigger(StrEnum):
    SUCCESS = "success"
    FAILURE = "failure"
    ALWAYS = "always"


class Variable(Struct, frozen=True, omit_defaults=True):
    value: Any
    evaluated: bool = False
    """An author wrote Jinja or `!vault` in it. Every other variable is data and is never templated."""
    hidden: bool = False
    """A password, or set under `no_log`: passed on, never shown."""
    from_host: bool = False
    """An artifact that holds `ansible_*` keys, which must never become variables."""


type Variables = dict[str, Variable]


class Condition(Struct, frozen=True):
    key: str
    expected: str
    negated: bool = False


class Link(Struct, frozen=True):
    target: str
    trigger: Trigger
    condition: Condition | None = None


class Settings(Struct, frozen=True, omit_defaults=True):
    """One layer of run settings. None is "not set", and lets the layer below show."""

    inventory: str | None = None
    limit: str | None = None
    job_tags: str | None = None
    skip_tags: str | None = None
    scm_branch: str | None = None
    playbook_repository: str | None = None
    job_type: str | None = None
    diff_mode: bool | None = None
    verbosity: int | None = None
    forks: int | None = None
    timeout: int | None = None
    job_slice_count: int | None = None
    max_retries: int | None = None
    if_extra_var: str | None = None
    extra_vars_key: str | None = None
    runner: str | None = None
    queue: str | None = None
    credentials: tuple[str, ...] = ()
    vaults: tuple[str, ...] = ()
    """The credentials that the file calls vault ones."""


class Question(Struct, frozen=True):
    """A survey's question or a form's field."""

    name: str
    type: str
    label: str = ""
    help: str = ""
    placeholder: str = ""
    required: bool = False
    default: Any = None
    in_survey: bool = False
    min_length: float | None = None
    max_length: float | None = None
    min_value: float | None = None
    max_value: float | None = None
    choices: tuple[Any, ...] = ()
    multiple: bool = False
    pattern: str | None = None
    pattern_help: str | None = None
    same_as: str | None = None
    dependencies: tuple[tuple[str, tuple[Any, ...]], ...] = ()
    any_dependency: bool = False
    path: tuple[str | int, ...] = ()
    """Where the answer goes among the variables; empty for a variable of the question's name."""
    sent: bool = True


class Template(Struct, frozen=True):
    """An entry of `job_templates`."""

    playbook: str | None = None
    settings: Settings = Settings()
    variables: Variables = {}
    asks: tuple[str, ...] = ()
    """The settings that a workflow or a launch may override."""
    become: bool = False
    force_handlers: bool = False
    start_at_task: str | None = None


class Approval(Struct, frozen=True):
    description: str = ""
    timeout: int = 0
    approve_on_timeout: bool = False
    required: int = 1
    context_template: str | None = None


class Node(Struct, frozen=True):
    identifier: str
    kind: Kind | None = None
    target: str | None = None
    links: tuple[Link, ...] = ()
    converge: bool = False
    settings: Settings = Settings()
    variables: Variables = {}
    template: Template | None = None
    approval: Approval = Approval()

    @property
    def playbook(self) -> str | None:
        return self.template.playbook if self.template else self.target


class Access(Struct, frozen=True):
    """Who may launch and approve. A command acts as an admin, who always may."""

    roles: tuple[str, ...] = ()
    approver_roles: tuple[str, ...] = ()
    allow_self_approval: bool = False


class Workflow(Struct, frozen=True):
    name: str
    nodes: tuple[Node, ...]
    file: str = ""
    repository: str | None = None
    """The repository that holds the file, if any."""
    description: str = ""
    variables: Variables = {}
    settings: Settings = Settings()
    survey: tuple[Question, ...] = ()
    asks: tuple[str, ...] = ()
    allow_simultaneous: bool = True
    access: Access = Access()


class Form(Struct, frozen=True):
    name: str
    workflow: str
    file: str = ""
    description: str = ""
    fields: tuple[Question, ...] = ()
    credentials: dict[str, str] = {}
    access: Access = Access()


class Repository(Struct, frozen=True):
    name: str
    url: str
    branch: str | None = None
    holds_workflows: bool = False
    credential: str | None = None


class Runner(Struct, frozen=True):
    """An AWX, Ascender or AAP server that nodes can run on."""

    name: str
    url: str
    credential: str
    api_prefix: str = "/api/v2/"
    verify_tls: bool = True
    ca_file: str | None = None


class Webhook(Struct, frozen=True):
    name: str
    url: str | None
    url_credential: str | None
    """Holds the URL, where that is itself a secret."""
    credential: str | None
    """Holds the key that signs each body."""
    events: tuple[str, ...]
    workflows: tuple[str, ...] = ()


class Schedule(Struct, frozen=True):
    name: str
    workflow: str
    """A workflow or a form."""
    cron: str | None
    rrule: str | None
    timezone: str
    enabled: bool = True
    catch_up: int = 3600
    """For how many seconds a time that passed while no server ran is still made up for."""
    variables: Variables = {}
    settings: Settings = Settings()


class Provider(Struct, frozen=True):
    """An OpenID Connect provider."""

    issuer: str
    client_id: str
    credential: str | None
    label: str
    scopes: tuple[str, ...]
    username_claim: str
    groups_claim: str
    roles: dict[str, tuple[str, ...]]
    """The roles that each of its groups gives."""


class Library(Struct, frozen=True):
    """All that the names in a workflow stand for, copied at launch."""

    workflows: dict[str, Workflow] = {}
    inventories: dict[str, str] = {}
    repositories: dict[str, Repository] = {}
    runners: dict[str, Runner] = {}
    webhooks: dict[str, Webhook] = {}


class Configuration(Struct, frozen=True):
    """`onward.yml`."""

    library: Library = Library()
    schedules: dict[str, Schedule] = {}
    provider: Provider | None = None


class Launch(Struct, frozen=True):
    """All that a launch gave, which a relaunch keeps."""

    user: str = ""
    files: tuple[str, ...] = ()
    """The files named on the command line."""
    form: Form | None = None
    nested: bool = False
    """A node gave the values, so the survey only supplies defaults."""
    answers: Variables = {}
    """What was given, by question name, with the defaults that filled the gaps."""
    values: Variables = {}
    """The launch values: the answers as nodes get them."""
    settings: Settings = Settings()
