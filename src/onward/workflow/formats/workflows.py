"""Workflows and job templates, in the shapes of `awx export`, the awx.awx collection and configuration as code."""

from dataclasses import dataclass, field

from msgspec.structs import replace

from onward.workflow import answers, limits
from onward.workflow.formats import questions
from onward.workflow.formats.entries import Entry, Item
from onward.workflow.model import Approval, Condition, Kind, Link, Node, Settings, Template, Trigger, Workflow
from onward.workflow.problems import Report
from onward.workflow.settings import ASK_FLAGS, LAUNCH_FLAGS

KINDS = {kind.value: kind for kind in Kind} | {"workflow_approval_template": Kind.APPROVAL}
STATES = ("present", "absent", "exists", "enforced")


@dataclass
class Definition:
    """A workflow with the lines that it came from and the problems found in them."""

    workflow: Workflow
    report: Report
    line: int
    node_lines: dict[str, int] = field(default_factory=dict)
    link_lines: dict[tuple[str, str], int] = field(default_factory=dict)


def read_workflow(entry: Entry, repository: str | None) -> Definition:
    report = Report(entry.report.file, entry.reporting_to(Report(""))["name"].text())
    entry = entry.reporting_to(report)
    entry["state"].choice(STATES)
    workflow = Workflow(
        name=entry.required("name", "the workflow") or "",
        nodes=(),
        file=report.file,
        repository=repository,
        description=entry["description"].text() or "",
        variables=entry["extra_vars"].variables(),
        settings=read_launch_settings(entry),
        survey=questions.read_survey(entry),
        asks=tuple(name for name, flag in LAUNCH_FLAGS.items() if entry[flag].flag()),
        allow_simultaneous=entry["allow_simultaneous"].flag() is not False,
        access=questions.read_access(entry),
    )
    definition = Definition(workflow, report, entry.line)
    definition.workflow = replace(workflow, nodes=_nodes(entry, definition))
    entry.warn_of_unknown_keys("ask_labels_on_launch", "destroy_current_nodes", "destroy_current_schema")
    return definition


def read_template(entry: Entry) -> Template:
    settings = _run_settings(entry)
    template = Template(
        playbook=entry["playbook"].text(),
        settings=replace(settings, playbook_repository=entry["project"].name() or settings.playbook_repository),
        variables=entry["extra_vars"].variables() | answers.defaults(questions.read_survey(entry)),
        asks=tuple(name for name, flag in ASK_FLAGS.items() if entry[flag].flag()),
        become=bool(entry["become_enabled"].flag()),
        force_handlers=bool(entry["force_handlers"].flag()),
        start_at_task=entry["start_at_task"].text(),
    )
    entry.warn_of_unknown_keys(
        *("name", "description", "ask_*_on_launch", "allow_simultaneous", "use_fact_cache", "host_config_key"),
        *("prevent_instance_group_fallback", "custom_virtualenv", "opa_query_path"),
    )
    return template


def read_launch_settings(entry: Entry) -> Settings:
    return Settings(
        inventory=entry["inventory"].name(),
        limit=entry["limit"].joined(),
        job_tags=entry["job_tags"].joined(),
        skip_tags=entry["skip_tags"].joined(),
        scm_branch=entry["scm_branch"].text(),
    )


def _run_settings(entry: Entry) -> Settings:
    credentials = [item for each in entry.every("credentials", "credential") for item in each.items()]
    return replace(
        read_launch_settings(entry),
        playbook_repository=entry["playbook_repository"].name(),
        job_type=entry["job_type"].choice(("run", "check")),
        diff_mode=entry["diff_mode"].flag(),
        verbosity=entry["verbosity"].integer(0, 5),
        forks=entry["forks"].integer(),
        timeout=entry["timeout"].integer(),
        job_slice_count=entry["job_slice_count"].integer(0, limits.NODES),
        max_retries=entry["max_retries"].integer(0, limits.RETRIES),
        if_extra_var=entry["if_extra_var"].text(),
        extra_vars_key=entry["extra_vars_key"].text(),
        runner=entry["runner"].name(),
        queue=entry["queue"].name(),
        credentials=tuple(name for item in credentials if (name := item.name())),
        vaults=tuple(name for item in credentials if _is_vault(item) and (name := item.name())),
    )


def _is_vault(credential: Item) -> bool:
    kind = credential.entry()["credential_type"] if credential.is_map else None
    return bool(kind and kind.is_map and kind.entry()["kind"].text() == "vault")


def _nodes(workflow: Entry, definition: Definition) -> tuple[Node, ...]:
    lists = workflow.every("workflow_nodes", "schema", "simplified_workflow_nodes")
    if sum(len(each.items()) for each in lists) > limits.NODES:
        workflow.report.error(workflow.line, f"the workflow has more nodes than the limit of {limits.NODES:,}")
        return ()
    entries = [entry for each in lists for entry in each.entries()]
    if not entries:
        workflow.report.error(workflow.line, "the workflow has no nodes")
    nodes = []
    for entry in entries:
        identifier = entry.required("identifier", "the node")
        entry = entry.reporting_to(entry.report.on_node(identifier and identifier[: limits.IDENTIFIER_LENGTH]))
        node = _node(entry, definition)
        if len(node.identifier) > limits.IDENTIFIER_LENGTH:
            entry.report.error(entry.line, f"the identifier is longer than {limits.IDENTIFIER_LENGTH} characters")
        if first := definition.node_lines.get(node.identifier):
            entry.report.error(entry["identifier"].line, f"repeated identifier: the node on line {first} has it too")
        elif identifier:
            definition.node_lines[identifier] = entry.line
            nodes.append(node)
    return tuple(nodes)


def _node(entry: Entry, definition: Definition) -> Node:
    identifier = entry["identifier"].text() or ""
    entry["state"].choice(STATES)
    links = _links(entry)
    definition.link_lines |= {(identifier, link.target): line for link, line in links}
    reference = entry["unified_job_template"]
    node = Node(
        identifier,
        kind=KINDS.get(reference.entry()["type"].choice(KINDS) or "") if reference.is_map else None,
        target=reference.entry()["name"].text() if reference.is_map else reference.text(),
        links=tuple(link for link, _ in links),
        converge=bool(entry["all_parents_must_converge"].flag()),
        settings=_run_settings(entry),
        variables=entry["extra_data"].variables(),
    )
    if approval := entry.first("approval_node", "create_approval_template"):
        if node.target and node.kind is not Kind.APPROVAL:
            entry.report.error(approval.line, f'the node has both an approval and the target "{node.target}"')
        node = _as_approval(node, approval.entry(), entry)
    elif node.kind is Kind.APPROVAL:
        node = _as_approval(node, reference.entry(), entry)
    entry.warn_of_unknown_keys("workflow_job_template", "workflow")
    return node


def _as_approval(node: Node, details: Entry, node_entry: Entry) -> Node:
    def item(key: str) -> Item:
        on_node = node_entry[key]
        return details[key] or on_node

    approval = Approval(
        description=item("description").text() or "",
        timeout=item("timeout").integer() or 0,
        approve_on_timeout=item("on_timeout").choice(("approve", "deny")) == "approve",
        required=item("required_approvals").integer(1) or 1,
        context_template=item("context_template").text(),
    )
    title = details["name"].text() or node.identifier
    details.warn_of_unknown_keys("type")
    return replace(node, kind=Kind.APPROVAL, target=title, approval=approval)


def _links(entry: Entry) -> list[tuple[Link, int]]:
    links = []
    for trigger in Trigger:
        for item in (item for each in entry.every(f"{trigger}_nodes") for item in each.items()):
            if target := item.name("identifier"):
                links.append((Link(target, trigger), item.line))
    for each in entry.every("condition_nodes"):
        links += [(link, details.line) for details in each.entries() if (link := _conditional_link(details))]
    return links


def _conditional_link(entry: Entry) -> Link | None:
    reference = entry.first("id", "identifier")
    if not reference:
        entry.report.error(entry.line, 'the conditional link has no target: give it "id" or "identifier"')
    trigger = Trigger(entry["trigger"].choice(list(Trigger)) or Trigger.SUCCESS)
    condition = Condition(
        key=entry.required("artifact_key", "the conditional link") or "",
        expected=entry["expected_value"].text() or "",
        negated=entry["operator"].choice(("eq", "ne")) == "ne",
    )
    entry.warn_of_unknown_keys("type", "workflow_job_template")
    target = reference.name("identifier")
    return Link(target, trigger, condition) if target else None
