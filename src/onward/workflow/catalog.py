"""Everything that a project's files define, and what each name refers to."""

from collections import defaultdict, deque
from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass, field
from dataclasses import replace as with_fields
from pathlib import PurePosixPath

from msgspec.structs import replace

from onward.workflow import graph, settings, targets
from onward.workflow.formats import configuration, questions, workflows
from onward.workflow.formats.entries import Entry
from onward.workflow.formats.workflows import Definition
from onward.workflow.model import Form, Kind, Library, Node, Repository, Settings, Template, Workflow
from onward.workflow.problems import Problem, Refused, Report, errors, quoted

CONFIGURATION = "onward.yml"
WORKFLOW_KEYS = ("workflow_job_templates", "controller_workflows")
TEMPLATE_KEYS = ("job_templates", "controller_templates")
PROJECT_KEYS = ("projects", "controller_projects")
INVENTORY_SOURCE_KEYS = ("inventory_sources", "controller_inventory_sources")
PLAYBOOK_ONLY_SETTINGS = ("diff_mode", "verbosity", "forks", "playbook_repository", "runner")


@dataclass(frozen=True)
class Found[T]:
    """A value, the line that it came from and the problems found in it."""

    value: T
    report: Report
    line: int


@dataclass
class Catalog:
    """Add every document first, then call `resolve` once."""

    exists: targets.Exists
    has_credential: Callable[[str], bool]
    configured: Library = field(default_factory=Library)
    has_workers: bool = False
    definitions: list[Definition] = field(default_factory=list)
    forms: list[Found[Form]] = field(default_factory=list)
    file_problems: list[Problem] = field(default_factory=list)
    _named: dict[str, list[Definition]] = field(default_factory=lambda: defaultdict(list))
    _templates: dict[str, list[Found[Template]]] = field(default_factory=lambda: defaultdict(list))
    _projects: dict[str, list[Found[Repository]]] = field(default_factory=lambda: defaultdict(list))
    _inventory_sources: set[str] = field(default_factory=set)

    def add_workflows(self, root: Entry, repository: str | None) -> None:
        def entries(keys: tuple[str, ...]) -> Iterator[Entry]:
            for section in root.every(*keys):
                yield from section.entries(Report(root.report.file))

        for entry in entries(WORKFLOW_KEYS):
            self.definitions.append(definition := workflows.read_workflow(entry, repository))
            self._named[definition.workflow.name].append(definition)
        for entry in entries(TEMPLATE_KEYS):
            entry = entry.reporting_to(Report(root.report.file))
            found = Found(workflows.read_template(entry), entry.report, entry.line)
            self._templates[entry["name"].text() or ""].append(found)
        for entry in entries(PROJECT_KEYS):
            if project := configuration.read_project(entry):
                self._projects[project.name].append(Found(project, entry.report, entry.line))
        self._inventory_sources |= {name for entry in entries(INVENTORY_SOURCE_KEYS) if (name := entry["name"].text())}

    def add_forms(self, root: Entry) -> None:
        for entry in root["forms"].entries() if root["forms"] else [root]:
            entry = entry.reporting_to(Report(root.report.file))
            self.forms.append(Found(questions.read_form(entry), entry.report, entry.line))

    def resolve(self) -> None:
        """Tie each node to its target, and find the errors that no single entry shows."""
        for definition in self.definitions:
            nodes = tuple(self._resolved(node, definition) for node in definition.workflow.nodes)
            definition.workflow = replace(definition.workflow, nodes=nodes)
            graph.check_links(definition, definition.report)
        for definition in self.definitions:
            self._check_recursion(definition)
        for form in self.forms:
            if form.value.workflow and len(matches := self.matching(form.value.workflow)) != 1:
                form.report.error(form.line, _not_one(form.value.workflow, matches))
            for lack in targets.lacking_credentials(form.value.credentials.values(), self.has_credential):
                form.report.warn(form.line, lack.message)

    def names(self) -> dict[Kind, list[str]]:
        """Return what a node can name as its target, besides a playbook's path."""
        return {
            Kind.PLAYBOOK: sorted(self._templates),
            Kind.WORKFLOW: sorted(self._named),
            Kind.PULL: sorted(self._projects.keys() | self.configured.repositories),
            Kind.INVENTORY_SOURCE: sorted(self._inventory_sources),
        }

    def matching(self, reference: str) -> list[Definition]:
        """Return the workflows of this name, or else those in a file of this path or bare name."""
        if named := self._named.get(reference):
            return named
        wanted = PurePosixPath(reference).parts
        paths = [(each, PurePosixPath(each.workflow.file).parts) for each in self.definitions]
        exact = [each for each, parts in paths if wanted in (parts, parts[1:]) and len(wanted) > 1]
        return exact or [each for each, parts in paths if wanted == parts[-1:]]

    def one(self, reference: str) -> Definition:
        matches = self.matching(reference)
        if len(matches) != 1:
            raise Refused(_not_one(reference, matches), *(() if matches else errors(self.file_problems)))
        return matches[0]

    def launchable(self, reference: str) -> tuple[Definition, Form | None]:
        """Return the workflow of this name or path, or else the one behind the form of this name."""
        forms = [each for each in self.forms if each.value.name == reference]
        return self._behind(forms) if forms and reference not in self._named else (self.one(reference), None)

    def in_file(self, file: str, name: str | None) -> tuple[Definition, Form | None]:
        """Return the one workflow or form in a file, or the one of this name."""
        definitions = [each for each in self.definitions if each.workflow.file == file]
        forms = [each for each in self.forms if each.value.file == file]
        if name is not None:
            definitions = [each for each in definitions if each.workflow.name == name]
            forms = [each for each in forms if each.value.name == name]
        if len(definitions) == 1:
            return definitions[0], None
        if definitions:
            problems = [problem for each in definitions for problem in errors(each.report.problems)]
            raise Refused(f"{_not_one(file, definitions)}. Choose one with --name", *problems)
        if forms:
            return self._behind(forms)
        faults: list[object] = [problem for problem in self.file_problems if problem.file == file]
        raise Refused(*faults or [f'{file} holds no workflow or form "{name}"'])

    def again(self, workflow: Workflow, form: Form | None) -> tuple[Definition, Form | None]:
        """Return today's version of what an earlier launch ran."""
        try:
            definition, other_form = self.in_file(workflow.file, workflow.name)
            forms = [
                each for each in self.forms if form and (each.value.file, each.value.name) == (form.file, form.name)
            ]
            if other_form or (form and not forms):
                raise Refused("its form is gone, or took its place")
        except Refused as reasons:
            raise Refused(f'the workflow "{workflow.name}" is gone or has errors:', *reasons.args) from None
        return definition, forms[0].value if forms else None

    def _behind(self, forms: list[Found[Form]]) -> tuple[Definition, Form]:
        if len(forms) > 1:
            places = ", ".join(f'"{each.value.name}" ({each.report.file}:{each.line})' for each in forms)
            raise Refused(f"several forms fit: {places}. Give one's file, with --name")
        form = forms[0]
        if len(matches := self.matching(form.value.workflow)) != 1:
            raise Refused(*form.report.problems, *errors(self.file_problems))
        return matches[0], form.value

    def library(self, definition: Definition) -> Library:
        """Copy out what a workflow's names stand for. A nested workflow that has errors is left out."""
        nested = {}
        waiting = [definition]
        while waiting:
            for node, child in self._children(waiting.pop()):
                if node.target and node.target not in nested and not errors(child.report.problems):
                    nested[node.target] = child.workflow
                    waiting.append(child)
        return replace(self.library_for(definition.workflow.file), workflows=nested)

    def library_for(self, file: str) -> Library:
        """Return the inventories and repositories that a file can name."""
        projects = {name: _nearest(found, file)[0].value for name, found in self._projects.items()}
        return replace(self.configured, repositories=projects | self.configured.repositories)

    def problems_around(self, definition: Definition, form: Form | None) -> list[Problem]:
        """Return the problems of a launch's form, and of the files that it depends on as a whole."""
        own = (definition.workflow.file, form.file if form else None)
        return [
            # A file that cannot be read may hold what this workflow names, but must not stop it.
            with_fields(problem, severity="warning")
            for problem in self.file_problems
            if problem.severity == "error" or problem.file in (*own, CONFIGURATION)
        ] + [problem for each in self.forms if each.value is form for problem in each.report.problems]

    def problems(self, definition: Definition, launched: Settings) -> list[Problem]:
        """Return a workflow's errors and warnings, given the settings of a launch."""
        workflow, library = definition.workflow, self.library(definition)
        report = Report(workflow.file, workflow.name, problems=list(definition.report.problems))
        for node in workflow.nodes:
            for doubt in self._doubts(node, settings.effective(workflow, node, launched), library):
                report.on_node(node.identifier).warn(definition.node_lines[node.identifier], doubt)
        return sorted(dict.fromkeys(report.problems), key=lambda problem: (problem.file, problem.line, problem.message))

    def _doubts(self, node: Node, effective: Settings, library: Library) -> Iterator[str]:
        lacks = list(targets.lacks(node, effective, library, self.exists))
        lacks += targets.lacking_credentials(targets.stored_credentials(node, effective, library), self.has_credential)
        if node.kind is Kind.PLAYBOOK and effective.playbook_repository and not effective.runner:
            lacks += targets.lacking_inventory(effective, library, self.exists)
        yield from (f"{lack.message}. The node ends in error if it is reached" for lack in lacks)
        if node.kind is Kind.SYSTEM_JOB:
            yield f'"{node.target}" is a system job, which Onward does not have. The node is skipped'
        if effective.queue and not self.has_workers:
            yield f'the queue "{effective.queue}" needs workers on PostgreSQL, so the job runs on this machine'
        if node.kind in (Kind.WORKFLOW, Kind.PULL):
            unused = [name for name in PLAYBOOK_ONLY_SETTINGS if getattr(node.settings, name)]
            if unused := unused + ["job_slice_count"] * ((node.settings.job_slice_count or 0) > 1):
                yield f"only a playbook node uses {quoted(unused)}"

    def _resolved(self, node: Node, definition: Definition) -> Node:
        if node.target is None:
            return node
        node = replace(node, kind=node.kind or (Kind.PLAYBOOK if node.settings.runner else self._kind_of(node.target)))
        report, line = definition.report.on_node(node.identifier), definition.node_lines[node.identifier]
        if node.kind is Kind.WORKFLOW and len(matches := self.matching(node.target or "")) > 1:
            report.error(line, _not_one(node.target or "", matches))
        if node.kind is Kind.PLAYBOOK and not node.settings.runner and node.target in self._templates:
            template = _agreed(self._templates[node.target], "job template", report, line)
            report.problems.extend(template.report.problems)
            node = replace(node, template=template.value)
        used = settings.effective(definition.workflow, node, Settings()).playbook_repository
        repository = node.target if node.kind is Kind.PULL else used
        if repository in self._projects and repository not in self.configured.repositories:
            _agreed(self._projects[repository], "project", report, line)
        return node

    def _kind_of(self, name: str) -> Kind:
        known: list[tuple[Kind, Container[str]]] = [
            (Kind.PLAYBOOK, self._templates),
            (Kind.WORKFLOW, self._named),
            (Kind.PULL, self._projects.keys() | self.configured.repositories),
            (Kind.INVENTORY_SOURCE, self._inventory_sources),
        ]
        return next((kind for kind, names in known if name in names), Kind.PLAYBOOK)

    def _children(self, definition: Definition) -> Iterator[tuple[Node, Definition]]:
        for node in definition.workflow.nodes:
            if node.kind is Kind.WORKFLOW and node.target and len(matches := self.matching(node.target)) == 1:
                yield node, matches[0]

    def _check_recursion(self, start: Definition) -> None:
        waiting = deque((node, [start.workflow.name], child) for node, child in self._children(start))
        seen = set()
        while waiting:
            node, chain, definition = waiting.popleft()
            chain = [*chain, definition.workflow.name]
            if definition is start:
                message = f"the workflow reaches itself through nested nodes: {' -> '.join(chain)}"
                start.report.on_node(node.identifier).error(start.node_lines[node.identifier], message)
                return
            if id(definition) not in seen:
                seen.add(id(definition))
                waiting += [(node, chain, child) for _, child in self._children(definition)]


def _not_one(reference: str, matches: list[Definition]) -> str:
    if not matches:
        return f'there is no workflow or file "{reference}"'
    places = ", ".join(f'"{each.workflow.name}" ({each.workflow.file}:{each.line})' for each in matches)
    return f'"{reference}" is ambiguous: it fits the workflows {places}'


def _nearest[T](found: list[Found[T]], file: str) -> list[Found[T]]:
    """Exports often repeat a template or a project, so the entry in a workflow's own file comes first."""
    return [each for each in found if each.report.file == file] or found


def _agreed[T](found: list[Found[T]], what: str, report: Report, line: int) -> Found[T]:
    first, *others = _nearest(found, report.file)
    if any(other.value != first.value for other in others):
        places = ", ".join(f"{each.report.file}:{each.line}" for each in (first, *others))
        report.error(line, f"its {what} is defined in different ways at {places}")
    return first
