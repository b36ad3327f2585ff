"""What the pages name exists, and their examples load."""

import json
import re
import subprocess
import sys

import pytest
import yaml

from tests.manual.pages import PAGES, ROOT, Page
from tests.support import Project

REFERENCE = (ROOT / "docs/reference.md").read_text()
FLAG = re.compile(r"(?<![\w-])--?[a-zA-Z][\w-]*")
VARIABLE = re.compile(r"\bONWARD_[A-Z_]+\b")
# Onward sets these for its own child processes.
INTERNAL = {"ONWARD_GIT_PASSWORD", "ONWARD_GIT_USER", "ONWARD_ORIGIN", "ONWARD_RECORD", "ONWARD_RECORD_REFUSES"}
OF_OTHER_TOOLS = {"--with"}
NODE = {"identifier": "first", "unified_job_template": "site.yml"}


@pytest.fixture(scope="module")
def flags(tmp_path_factory):
    """The flags of each command, such as "workflow run"."""
    of_ansible = set(
        FLAG.findall(Project(tmp_path_factory.mktemp("help")).onward("playbook", "--help").succeeded().out)
    )
    sections = re.findall(r"^### `onward ([a-z]+(?: [a-z]+)?)(.*?)(?=^###|\Z)", REFERENCE, re.MULTILINE | re.DOTALL)
    return {
        name: {"--help", *FLAG.findall(text), *(of_ansible if "ansible-playbook" in text else ())}
        for name, text in sections
    }


def test_the_reference_is_current(project):
    made = subprocess.check_output([sys.executable, ROOT / "scripts/reference.py"], env=project.environment, text=True)
    assert made == REFERENCE, "Run `make reference`."


def test_the_reference_has_every_environment_variable():
    in_code = {name for path in ROOT.glob("src/**/*.py") for name in VARIABLE.findall(path.read_text())}
    assert set(VARIABLE.findall(REFERENCE)) == in_code - INTERNAL


def test_the_readme_leads_to_every_page():
    assert {f"docs/{path.name}" for path in ROOT.glob("docs/*.md")} <= set(Page(ROOT / "README.md").links)


@pytest.mark.parametrize("page", PAGES, ids=str)
def test_links_lead_somewhere(page):
    for link in page.links:
        file, _, anchor = link.partition("#")
        target = page.path.parent / file if file else page.path
        assert target.exists() and (not anchor or anchor in Page(target).anchors), link


@pytest.mark.parametrize("page", PAGES, ids=str)
def test_commands_flags_variables_and_paths_in_the_text_exist(page, flags):
    in_benchmarks = {flag for path in ROOT.glob("bench/*.py") for flag in FLAG.findall(path.read_text())}
    for span in page.code_spans:
        if named := re.match(r"onward (([a-z]+)(?: [a-z]+)?)", span):
            fitting = [each for each in flags if each == named[2] or f"{each} ".startswith(f"{named[1]} ")]
            assert any(set(FLAG.findall(span)) <= flags[each] for each in fitting), span
        elif FLAG.match(span):
            assert set(FLAG.findall(span)) <= set().union(*flags.values(), in_benchmarks, OF_OTHER_TOOLS), span
        elif target := re.match(r"make ([\w-]+)", span):
            assert f"\n{target[1]}:" in (ROOT / "Makefile").read_text(), span
        assert all(name in REFERENCE for name in VARIABLE.findall(span)), span
        for path in re.findall(r"(?<![\w/.])(?:bench|examples|scripts|tests|src|\.ci)/[\w./-]+", span):
            assert (ROOT / path).exists(), span
        for module in re.findall(r"-m (bench[\w.]+)", span):
            assert (ROOT / f"{module.replace('.', '/')}.py").exists(), span


def files_around(text):
    """Return the project's files that hold an example, which may be only a part of one."""
    example = yaml.safe_load(text)
    if named := re.match(r"# (\S+\.yml)", text):
        workflow = {"name": example.get("workflow", "other"), "simplified_workflow_nodes": [NODE]}
        return {"workflows/other.yml": json.dumps({"controller_workflows": [workflow]}), named[1]: text}
    keys = example[0] if isinstance(example, list) else example
    if "identifier" in keys:
        workflow = {"simplified_workflow_nodes": example}
    elif "condition_nodes" in keys:
        children = [NODE | {"identifier": link["identifier"]} for link in example["condition_nodes"]]
        workflow = {"simplified_workflow_nodes": [NODE | example, *children]}
    elif keys.keys() & {"survey_spec", "approval"}:
        workflow = {"simplified_workflow_nodes": [NODE]} | example
    elif "inventories" in keys:
        return {"onward.yml": text}
    else:
        roles = {f"roles/{each['role']}/tasks/main.yml": "[]" for each in keys.get("roles", ())}
        return {"site.yml": json.dumps([{"hosts": "all"} | keys]), **roles}
    return {"workflows/part.yml": json.dumps({"controller_workflows": [{"name": "part"} | workflow]})}


@pytest.mark.parametrize("text", [pytest.param(text, id=str(page)) for page in PAGES for text in page.blocks("yaml")])
def test_a_yaml_example_loads(text, project):
    project.write(files := files_around(text))
    if "site.yml" in files:
        project.run("--syntax-check").succeeded()
    else:
        problems = json.loads(project.onward("workflow", "check", "--json").out)
        # An example may name playbooks, credentials and runners that it does not show.
        assert problems["errors"] + [each for each in problems["warnings"] if "unknown key" in each["message"]] == []


@pytest.mark.parametrize("text", [pytest.param(text, id=str(page)) for page in PAGES for text in page.blocks("json")])
def test_a_json_example_is_an_object(text):
    assert isinstance(json.loads(text), dict)
