"""Reading workflow files: the three shapes, the errors, the warnings and the limits."""

import json
import shutil

import pytest
from hypothesis import example, given

from onward.workflow import answers, graph, limits, preview, recurrence, settings
from onward.workflow.formats import document
from onward.workflow.model import (
    Condition,
    Kind,
    Launch,
    Link,
    Repository,
    Schedule,
    Settings,
    Status,
    Trigger,
    Variable,
)
from onward.workflow.problems import Refused
from onward.workflow.progress import Plan
from tests.workflow import fuzzing
from tests.workflow.support import CASES, SEEDED, node, survey, workflow

EXPORTS = sorted(path.name for path in (CASES / "awx-exports").iterdir())


def exported(project, name):
    shutil.copy(CASES / "awx-exports" / name, project.folder)
    assert project.problems("error", name) == []
    assert not [warning for warning in project.problems("warning", name) if "unknown key" in warning]
    return [definition.workflow for definition in project.catalog(name).definitions]


def by_identifier(loaded):
    return {each.identifier: each for each in loaded.nodes}


def test_awx_export(project):
    [loaded] = exported(project, "export-full.json")
    pull, build, gate, publish, nothing = graph.parents_first(loaded.nodes)
    assert [each.kind for each in (pull, build, gate, publish)] == [
        Kind.PULL,
        Kind.PLAYBOOK,
        Kind.APPROVAL,
        Kind.PLAYBOOK,
    ]
    assert (publish.links, nothing.target) == ((Link(nothing.identifier, Trigger.FAILURE),), None)
    assert settings.effective(loaded, build, Settings()).inventory == "Dry dock"
    published = settings.effective(loaded, publish, Settings())
    assert (published.inventory, published.limit, publish.playbook) == ("Quayside", "kiosks", "publish/site.yml")
    assert [question.default for question in loaded.survey] == [None, ["east", "west"], None, None]
    assert (gate.approval.timeout, loaded.allow_simultaneous) == (1800, False)


def test_collection_shape(project):
    [loaded] = exported(project, "collection-nodes.yml")
    nodes = by_identifier(loaded)
    assert list(nodes) == ["refresh", "north", "south", "inspect", "tidy"]
    assert (nodes["inspect"].kind, nodes["inspect"].converge) == (Kind.APPROVAL, True)
    assert (nodes["south"].settings.verbosity, nodes["south"].links) == (2, (Link("inspect", Trigger.SUCCESS),))
    assert loaded.survey[0].default is None


def test_configuration_as_code_shape(project):
    night, morning = exported(project, "simplified-nodes.yml")
    nodes = by_identifier(night)
    assert (len(night.nodes), len(morning.nodes), night.settings.job_tags) == (5, 1, "dome,optics")
    assert (nodes["Sync playbooks"].kind, nodes["101"].kind) == (Kind.PULL, Kind.WORKFLOW)
    assert nodes["Open dome"].variables == {"log_line": Variable("opened at {{ time }}", evaluated=False)}


def test_own_keys(project):
    [loaded] = exported(project, "own-keys.yml")
    nodes = by_identifier(loaded)
    assert [name for name, links in graph.incoming(loaded.nodes).items() if not links] == ["order-till"]
    assert nodes["order-till"].settings.runner == "head-office"
    assert Link("owner-agrees", Trigger.SUCCESS, Condition("over_budget", "true")) in nodes["order-till"].links
    assert (len(nodes), nodes["owner-agrees"].approval.required) == (4, 2)
    assert preview.dry_run(Plan(loaded), []).runs["labels"].status is Status.SKIPPED


@pytest.mark.parametrize("name", EXPORTS)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_saved_on_windows_read_the_same(project, name, encoding):
    clean, path = exported(project, name), project.folder / name
    path.write_text(path.read_text(), encoding=encoding, newline="\r\n")
    assert [definition.workflow for definition in project.catalog(name).definitions] == clean


@pytest.mark.parametrize(
    ("text", "words"),
    [("a:\n\tb: 1", "not tabs"), ("```yaml\na: 1", "fence"), ("a: 1\nb:\xa02\nc: 3", "no-break space")],
)
def test_what_pasting_leaves_behind_is_named(project, text, words):
    project.write("w.yml", text)
    assert words in project.problems("error", "w.yml")[0]


def test_json_with_tabs_emoji_and_exponents(project):
    content = {"controller_workflows": [workflow("w 🚀", node("a"), extra_vars={"tiny": 1e-5})]}
    project.write("w.json", json.dumps(content, indent="\t"))
    loaded = project.catalog("w.json").one("w 🚀").workflow
    assert loaded.variables == {"tiny": Variable(1e-5)}


def test_text_stays_as_it_was_spelled(project):
    nodes = "[{identifier: 010, scm_branch: 1.10, success_nodes: [no]}, {identifier: no}]"
    project.write("w.yml", f"controller_workflows: [{{name: '{{{{ x }}}}', schema: {nodes}}}]")
    first, second = project.catalog("w.yml").one("{{ x }}").workflow.nodes
    assert (first.identifier, first.settings.scm_branch, first.links[0].target, second.identifier) == (
        "010",
        "1.10",
        "no",
        "no",
    )


def test_all_errors_come_together_with_file_line_and_node(project):
    project.write(
        "workflows/bad.yml",
        """controller_workflows:
  - name: bad
    extra_vars: [a]
    workflow_nodes:
      - identifier: a
        verbosity: 9
        success_nodes: [b]
      - identifier: b
        success_nodes: [a]
        failure_nodes: [ghost]
      - identifier: a
      - unified_job_template: {name: x, type: robot}
      - identifier: c
        always_nodes: [c]
        always_nodes: [c]
  - workflow_nodes: []
""",
    )
    found = project.problems("error")
    for line, words in [
        *[(3, "must be a map"), (6, 'node "a": "verbosity" must be'), (9, "cycle a -> b -> a"), (10, '"ghost"')],
        *[(11, "repeated identifier"), (12, 'no "identifier"'), (12, '"robot"'), (15, "cycle c -> c")],
        *[(15, "already on line 14"), (16, 'no "name"'), (16, "no nodes")],
    ]:
        assert any(each.startswith(f"workflows/bad.yml:{line}: ") and words in each for each in found), (words, found)


@pytest.mark.parametrize(
    ("workflows", "words"),
    [
        ([workflow("a", node("n", "b")), workflow("b", node("n", "a"))], "nested nodes: a -> b -> a"),
        ([workflow("a", node("n", "b")), workflow("b", node("n")), workflow("b", node("n"))], '"b" is ambiguous'),
        ([workflow("a", node("n", max_retries=101))], '"max_retries" must be'),
        ([workflow("a", node("n", job_type="dry"))], '"job_type" must be'),
        ([workflow("a", node("x" * 513))], "longer than 512"),
        ([workflow("a", node("n", condition_nodes=[{"id": "n"}]))], 'no "artifact_key"'),
        ([workflow("a", node("n"), **survey({"variable": "v"}, {"variable": "v"}))], "repeated survey variable"),
        ([workflow("a", node("n"), **survey({"variable": "v", "type": "slider"}))], '"slider"'),
        ([workflow("a", node("n"), survey_enabled=True, survey={"name": "x"})], 'needs "spec"'),
    ],
)
def test_errors(project, workflows, words):
    project.define(*workflows)
    assert words in "\n".join(project.problems("error"))


JOIN = {"all_parents_must_converge": True}


@pytest.mark.parametrize(
    ("nodes", "words"),
    [
        ([node("a", sucess_nodes=["a"])], 'unknown key "sucess_nodes"'),
        ([node("a", "gone.yml")], "unknown playbook"),
        ([node("a", inventory="gone")], "unknown inventory"),
        ([node("a", credentials=["login"])], "unknown credential"),
        ([node("a", runner="far")], "unknown runner"),
        ([node("a", playbook_repository="gone")], "unknown repository"),
        ([node("a", {"name": "gone", "type": "workflow_job_template"})], "nested workflow"),
        ([node("a", None)], "no target"),
        ([node("a", success=["b"], always=["b"]), node("b")], "two links"),
        ([node("a", success=["b"], failure=["c"]), node("b", success=["c"]), node("c", **JOIN)], "never start"),
        ([node("a", success=["c"]), node("b", failure=["c"]), node("c")], "earlier than in AWX"),
    ],
)
def test_warnings(project, nodes, words):
    project.define(workflow("w", *nodes))
    [warning] = project.problems("warning")
    assert (words in warning, project.problems("error")) == (True, [])


def test_a_shared_rollback_draws_no_warning(project):
    project.define(workflow("w", node("a", success=["b"], failure=["undo"]), node("b", failure=["undo"]), node("undo")))
    assert project.problems("warning") == []


def test_files_are_found_six_folders_deep_and_not_in_hidden_ones(project):
    for name, folder in {"six": "1/2/3/4/5/6", "seven": "1/2/3/4/5/6/7", "hidden": ".old"}.items():
        project.write(f"workflows/{folder}/w.yaml", {"workflow_job_templates": [workflow(name, node("a"))]})
    catalog = project.catalog()
    assert [definition.workflow.name for definition in catalog.definitions] == ["six"]
    assert catalog.one("w.yaml") is catalog.one("1/2/3/4/5/6/w.yaml") is catalog.one("six")


@pytest.mark.parametrize(
    "configuration",
    [
        {"inventories": {"prod": "hosts"}, "repositories": {"r": {"url": "u", "branch": "b"}}},
        {
            "inventories": [{"name": "prod", "path": "hosts"}],
            "repositories": [{"name": "r", "url": "u", "branch": "b"}],
        },
    ],
)
def test_configuration(project, configuration):
    project.write("onward.yml", configuration)
    configured = project.catalog().configured
    assert (configured.inventories, configured.repositories) == ({"prod": "hosts"}, {"r": Repository("r", "u", "b")})


def test_a_broken_configuration_is_refused(project):
    project.write("onward.yml", "repositories:\n  r: {branch: main}\n")
    with pytest.raises(Refused, match=r'onward.yml:2: .*no "url"'):
        project.catalog()


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))
TOO_MANY = "controller_workflows: [{name: w, schema: [" + "{identifier: a}," * (limits.NODES + 1) + "]}]"


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("#" * (limits.FILE_BYTES + 1), "larger than"),
        ("a: " + "[" * 65 + "]" * 65, "nested deeper"),
        ("- " * 200_000, "nested deeper"),
        (BOMB, "aliases expanded"),
        ("a: &a [*a]", "no finished anchor"),
        (TOO_MANY, "more nodes than"),
        ("a: \x00", "cannot read the text"),
    ],
    ids=["size", "nesting", "endless nesting", "aliases", "self-reference", "nodes", "binary"],
)
def test_a_file_past_a_limit_is_refused(project, content, words):
    project.write("w.yml", content)
    assert words in project.problems("error", "w.yml")[0]


def test_text_that_is_read_as_yaml_counts_as_what_it_holds(project):
    small_bomb = "".join(BOMB.splitlines(keepends=True)[:17])
    project.define(workflow("w", *(node(str(number)) | {"extra_data": small_bomb} for number in range(50))))
    assert "aliases expanded" in project.problems("error")[0]


def test_large_shapes_that_are_within_the_limits_load(project):
    steps = [node(f"n{number}", success=[f"n{number + 1}"], failure=["undo"]) for number in range(3000)]
    fields = [
        {"name": f"f{number}", "type": "checkbox", "default": True}
        | {"dependencies": [{"name": f"f{other}", "values": [True]} for other in range(number)[-2:]]}
        for number in range(1500)
    ]
    form = {"name": "f", "workflow": "w", "fields": fields[::-1]}
    project.write("w.json", json.dumps({"controller_workflows": [workflow("w", *steps, node("n3000"), node("undo"))]}))
    project.write("forms/f.json", json.dumps(form))
    catalog = project.catalog("w.json")
    definition, form = catalog.launchable("f")
    assert catalog.problems(definition, Settings()) == []
    assert len(answers.answered(Launch(form=form), definition.workflow).values) == 1500


def test_the_first_map_of_a_merge_wins():
    [root] = document.parse(b"{<<: [{a: 1}, {a: 2, b: 2, c: 2}], c: 3}")
    assert document.construct(root) == {"a": 1, "b": 2, "c": 3}


def test_a_name_on_a_runner_is_not_taken_for_a_local_workflow(project):
    project.define(workflow("w", node("a", "other", runner="far")), workflow("other", node("b")))
    assert project.catalog().one("w").workflow.nodes[0].kind is Kind.PLAYBOOK


def test_a_rule_that_excludes_all_its_times_is_never_due(monkeypatch):
    monkeypatch.setattr(recurrence, "MOST_STEPS", 1000)
    rule = "DTSTART:20300101T000000Z RRULE:FREQ=MINUTELY EXRULE:FREQ=MINUTELY"
    assert recurrence.following(Schedule("s", "w", None, rule, "UTC"), 0) is None


@pytest.mark.parametrize("name", fuzzing.SAMPLES)
def test_the_samples_to_damage_are_sound(name):
    assert not fuzzing.check(name, fuzzing.SAMPLES[name].encode())


@SEEDED
@given(fuzzing.damaged())
@example(("form.yml", fuzzing.SAMPLES["form.yml"].replace("default: 20", f"default: 0x{'f' * 4000}").encode()))
def test_a_damaged_file_gives_problems_with_lines_and_never_a_crash(file):
    fuzzing.check(*file)
