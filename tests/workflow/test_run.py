"""`onward workflow`, with real playbooks."""

import json
import os
import subprocess
import sys
from contextlib import suppress

import psutil
import pytest

from tests.workflow.support import child, node, statuses, survey, workflow

HOSTS = "".join(f"{name} ansible_connection=local\n" for name in ["h4", "h2", "h5", "h1", "h3"])
REPORT = """
- hosts: all
  gather_facts: false
  tasks:
    - set_stats:
        aggregate: false
        data: "{{ {step ~ '_' ~ mine[0]: mine, 'last': mine[0]} }}"
      vars: {mine: "{{ ansible_play_hosts_all | sort }}"}
      run_once: true
    - fail:
      when: inventory_hostname == broken | default('')
"""
SHOWS_SETTINGS = """
- hosts: all
  gather_facts: false
  tasks:
    - set_stats:
        data: "{{ {step: [play, ansible_check_mode, ansible_diff_mode, ansible_forks, ansible_run_tags]} }}"
      run_once: true
      vars: {play: "{{ ansible_play_hosts_all }}"}
      tags: always
"""


def test_links_artifacts_and_the_order_of_variables(project):
    layers = ["template", "node", "received", "workflow", "launch"]
    own = ["awx_workflow_job_name", "tower_user_name", "ansibleforms_user", "awx_job_id", "__reserved__"]
    project.define(
        workflow(
            "w",
            node("a", gives=dict.fromkeys(layers[2:], "received"), success=["never"], failure=["b"]),
            node("b", "entry", sees=layers + own, extra_data=dict.fromkeys(layers[1:], "node")),
            node("never"),
            extra_vars=dict.fromkeys(layers[3:], "workflow"),
        ),
        job_templates=[{"name": "entry", "playbook": "step.yml", "extra_vars": dict.fromkeys(layers, "template")}],
    )
    project.write("fail-a")
    job = project.run("w", "-e", "launch=launch __reserved__=1")
    assert list(job) == ["id", "status", "elapsed", "artifacts", "nodes"]
    assert list(job["nodes"][0]) == ["identifier", "status", "elapsed", "job"]
    assert (job["status"], statuses(job)) == ("successful", {"a": "failed", "b": "successful", "never": "do_not_run"})
    assert list(project.saw("b").values()) == [
        *layers,
        "w",
        "ana",
        {"username": "ana"},
        child(job, "b")["job"],
        "unset",
    ]
    assert project.json("jobs", job["id"]) == job
    assert project.text("logs", child(job, "a")["job"]).endswith("Artifacts handed on: launch, received, workflow\n")
    headings = [line for line in project.text("logs", job["id"]).splitlines() if line.startswith("WORKFLOW NODE")]
    assert headings == ["WORKFLOW NODE [a] (failed)", "WORKFLOW NODE [b] (successful)"]


def test_independent_branches_run_at_once_and_their_output_can_be_followed(project):
    names = [f"n{number}" for number in range(6)]
    project.define(workflow("w", *(node(name) for name in names)))
    for name in names:
        project.write(f"hold-{name}")
    running = project.start("workflow", "run", "w", "--json")
    assert len({project.held(name) for name in names}) == 6
    following = project.start("logs", 2, "--follow")
    assert any("PLAY" in line for line in iter(following.stdout.readline, ""))
    for name in names:
        project.remove(f"hold-{name}")
    assert project.result(running)["status"] == "successful"
    assert "Artifacts handed on: none" in project.finish(following)[0]


def test_only_what_an_author_wrote_is_templated(project):
    password = project.write("vault-password", "open sesame")
    project.write("ansible.cfg", f"[defaults]\nvault_password_file = {password}\n")
    encrypt = [sys.executable, "-m", "ansible", "vault", "encrypt_string", "from the vault"]
    vaulted = subprocess.run(encrypt, cwd=project.folder, capture_output=True, text=True, check=True, input="").stdout
    text = f"sum: '{{{{ 1 + 1 }}}}'\nmixed: ['{{{{ 2 + 2 }}}}', !unsafe '{{{{ no }}}}']\nvaulted: {vaulted}"
    project.write(
        "gives.yml",
        """[{hosts: localhost, gather_facts: no, tasks: [
        set_stats: {data: {artifact: !unsafe '{{ 3 }}', ansible_host: x}}]}]""",
    )
    sees = ["sum", "mixed", "vaulted", "answer", "artifact", "ansible_host"]
    project.define(workflow("w", node("a", "gives.yml", success=["b"]), node("b", sees=sees), extra_vars=text))
    project.run("w", "-e", "answer={{ 4 }}")
    assert list(project.saw("b").values())[:5] == [2, [4, "{{ no }}"], "from the vault", "{{ 4 }}", "{{ 3 }}"]
    assert project.saw("b")["ansible_host"] != "x"


def test_secrets_are_passed_on_but_never_shown_or_stored_in_clear(project, tmp_path):
    project.write(
        "a.yml",
        """[{hosts: localhost, gather_facts: no, tasks: [
        {set_stats: {data: {token: "{{ 'nekot-neddih' | reverse }}"}}, no_log: true},
        {set_stats: {data: {copy: "was {{ password }}"}}}]}]""",
    )
    project.write(
        "b.yml", "[{hosts: localhost, gather_facts: no, tasks: [debug: {msg: '{{ token }} {{ password }}'}]}]"
    )
    nodes = node("a", "a.yml", success=["b"]), node("b", "b.yml", success=["c"]), node("c", sees=["token", "password"])
    project.define(workflow("w", *nodes, **survey({"variable": "password", "type": "password"})))
    job = project.run("w", "-e", "password=planted-secret")
    assert project.saw("c") == {"token": "hidden-token", "password": "planted-secret"}
    assert job["artifacts"] == {"token": "$encrypted$", "copy": "was $encrypted$"}
    stored = b"".join(path.read_bytes() for path in (tmp_path / "home").rglob("*") if path.is_file())
    for secret in "planted-secret", "hidden-token":
        assert secret not in project.text("logs", job["id"]) + project.text("jobs", job["id"])
        assert secret.encode() not in stored
    assert (tmp_path / "home/secret.key").stat().st_mode & 0o777 == 0o600


def test_settings_are_layered_and_withheld(project):
    project.write("hosts.ini", HOSTS)
    project.write("show.yml", SHOWS_SETTINGS)
    project.write("onward.yml", {"inventories": {"named": "hosts.ini"}})
    entry = {"playbook": "show.yml", "inventory": "named", "limit": "h1", "forks": 3}
    nodes = node("deaf", "deaf"), node("asks", "asks"), node("bare", "show.yml", job_type="check", diff_mode="yes")
    templates = [entry | {"name": "deaf"}, entry | {"name": "asks", "ask_limit_on_launch": True}]
    project.define(workflow("w", *nodes, limit="h2", job_tags=["x"]), job_templates=templates)
    assert project.run("w", "-i", "hosts.ini", "--limit", "h3")["artifacts"] == {
        "deaf": [["h1"], False, False, 3, ["all"]],
        "asks": [["h3"], False, False, 3, ["all"]],
        "bare": [["h3"], True, True, 5, ["x"]],
    }


def test_conditional_links_skips_and_narrowing(project):
    tests = [
        {"id": "big", "artifact_key": "size", "expected_value": "9"},
        {"id": "small", "artifact_key": "size", "operator": "ne", "expected_value": 9},
    ]
    project.define(
        workflow(
            "w",
            node("measure", gives={"size": 9}, condition_nodes=tests),
            node("small"),
            node("big", if_extra_var="off", success=["narrow"]),
            node("narrow", if_extra_var="on", extra_vars_key="part", sees=["inner", "on", "size", "awx_user_name"]),
            node("inventory", {"name": "cloud", "type": "inventory_source"}),
        )
    )
    job = project.run("w", "-e", "on=yes off=false", "-e", '{"part": {"inner": 1}}')
    assert list(statuses(job).values()) == ["successful", "do_not_run", "skipped", "successful", "successful"]
    assert project.saw("narrow") == {"inner": 1, "on": "unset", "size": 9, "awx_user_name": "ana"}
    assert 'if_extra_var names "off"' in project.text("logs", job["id"])


def test_retries_hold_the_links_and_stay_visible(project):
    project.write(
        "flaky.yml",
        """[{hosts: localhost, gather_facts: no, tasks: [
        {assert: {that: "lookup('pipe', 'echo try >> trace; wc -l < trace') | int == 3"}}]}]""",
    )
    project.define(
        workflow("w", node("a", "flaky.yml", max_retries=5, success=["b"], failure=["undo"]), node("b"), node("undo")),
        workflow("never", node("a", max_retries=1), node("missing", "gone.yml", max_retries=3)),
    )
    job = project.run("w")
    assert project.trace() == ["try", "try", "try", "b"]
    assert "Attempt 2 of 3" in project.text("logs", job["id"])
    project.write("fail-a")
    job = project.run("never", expect=2)
    names = [each["name"] for each in project.json("jobs", "--all") if each["workflow_job"] == job["id"]]
    assert (sorted(names), statuses(job)) == (["gone.yml", "step.yml", "step.yml"], {"a": "failed", "missing": "error"})


def test_a_job_that_overruns_is_stopped_and_fails(project):
    project.write("hold-slow")
    project.define(workflow("w", node("slow", timeout=2, failure=["after"]), node("after")))
    job = project.run("w")
    assert statuses(job) == {"slow": "failed", "after": "successful"}
    assert project.json("jobs", child(job, "slow")["job"])["timed_out"] is True


def test_a_node_without_its_credential_runner_or_target_ends_in_error(project):
    project.define(workflow("w", node("a", credentials=["login"]), node("b", runner="far"), node("c", None)))
    assert set(statuses(project.run("w", expect=2)).values()) == {"error"}
    assert project.trace() == []


def test_a_nested_workflow(project):
    inner_survey = survey({"variable": "asked"}, {"variable": "filled", "default": "default"})
    outer_node = node("nest", "inner", success=["after"]) | {"extra_data": {}}
    project.define(
        workflow(
            "outer", node("first", gives={"x": "received"}, success=["nest"]), outer_node, node("after", sees=["y"])
        ),
        workflow(
            "inner",
            node("in", sees=["x", "filled", "own"], gives={"y": 2}),
            extra_vars={"x": "own", "own": 1},
            **inner_survey,
        ),
    )
    job = project.run("outer")
    assert (project.saw("in"), project.saw("after")) == ({"x": "received", "filled": "default", "own": 1}, {"y": 2})
    assert statuses(project.json("jobs", child(job, "nest")["job"])) == {"in": "successful"}
    project.write("fail-in")
    job = project.run("outer", expect=2)
    assert (statuses(job)["nest"], job["artifacts"]) == ("failed", {"x": "received", "y": 2})
    project.remove("fail-in")
    assert project.json("relaunch", child(job, "nest")["job"])["status"] == "successful"


def test_nesting_has_no_limit(project):
    levels = [workflow(f"w{depth}", node("down", f"w{depth + 1}") | {"extra_data": {}}) for depth in range(120)]
    project.define(*levels, workflow("w120", node("bottom", gives={"depth": 120})))
    assert project.run("w0")["artifacts"] == {"depth": 120}
    assert project.text("logs", 1).count("WORKFLOW NODE") == 121


def test_slices(project):
    project.write("hosts.ini", HOSTS)
    project.write("report.yml", REPORT)
    two, many = node("two", "report.yml", job_slice_count=2), node("many", "report.yml", job_slice_count=9, limit="h2")
    project.define(workflow("w", many, two, inventory="hosts.ini"))
    job = project.run("w", "-e", "broken=h4", expect=2)
    assert statuses(job) == {"two": "failed", "many": "successful"}
    assert job["artifacts"] == {"two_h1": ["h1", "h3", "h5"], "two_h2": ["h2", "h4"], "many_h2": ["h2"], "last": "h2"}
    assert len(project.json("jobs", child(job, "many")["job"])["nodes"]) == 5
    sliced = project.json("jobs", child(job, "two")["job"])
    assert (sliced["is_sliced_job"], list(statuses(sliced).values())) == (True, ["successful", "failed"])
    assert "--from first" in project.refusal("relaunch", sliced["id"])
    assert statuses(project.json("relaunch", sliced["id"], "--from", "first", expect=2)) == statuses(sliced)
    project.write("hosts.ini", "h1 ansible_connection=local")
    assert "slice count has changed" in project.refusal("relaunch", sliced["id"], "--from", "first")


def test_a_second_run_waits_if_simultaneous_runs_are_not_allowed(project):
    project.define(workflow("w", node("a"), allow_simultaneous=False))
    project.write("hold-a")
    first = project.launch("workflow", "run", "w", until="a: running")
    second = project.launch("workflow", "run", "w", until="Pending until")
    assert [job["status"] for job in project.json("jobs")] == ["pending", "running"]
    project.remove("hold-a")
    assert [project.result(each)["status"] for each in (first, second)] == ["successful", "successful"]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", "w.yml:1: error: the file is empty"),
        ('{"controller_workflows": [\n{"name": "w", "sch', "w.yml:2: error: cannot read the YAML"),
        ("controller_workflows:\n- name: w\n  schema:\n  - {identifier: a, always_nodes: [a]}", "w.yml:4: "),
        ("controller_workflows:\n- name: w\n  schema:\n  - {identifier: a, always_nodes: [b]}", "w.yml:4: "),
        ("- hosts: all", "w.yml:1: error: the file holds no workflow"),
    ],
    ids=["empty", "cut-off", "cycle", "link", "playbook"],
)
def test_bad_input_is_refused_and_makes_no_job(project, content, words):
    project.write("w.yml", content)
    assert words in project.refusal("workflow", "run", "w.yml")
    assert words in project.text("workflow", "check", "w.yml", expect=1)
    assert project.json("jobs") == []


def test_an_error_in_one_workflow_leaves_the_others_usable(project):
    project.define(workflow("good", node("a")), workflow("bad", node("a", success=["a"])))
    project.write("workflows/broken.yml", "{")
    assert project.run("good")["status"] == "successful"
    assert [(each["name"], each["errors"]) for each in project.json("workflow", "list")] == [("good", 0), ("bad", 1)]
    assert len(project.json("workflow", "check", expect=1)["errors"]) == 2
    assert "--name" in project.refusal("workflow", "run", "workflows/main.yml")


def test_preview_launches_nothing(project):
    project.define(workflow("w", node("a", success=['b "x"'], failure=["c"]), node('b "x"'), node("c")))
    job = project.json("workflow", "preview", "w", "--fail", "a", "--fail", "c")
    assert (job["status"], list(statuses(job).values())) == ("failed", ["failed", "do_not_run", "failed"])
    assert 'n0 -->|"failure"| n2' in project.text("workflow", "preview", "w", "--mermaid")
    assert "ends successful" in project.text("workflow", "preview", "w")
    assert 'no node "z"' in project.refusal("workflow", "preview", "w", "--fail", "z")
    assert (project.trace(), os.path.exists(os.environ["ONWARD_HOME"] + "/onward.db")) == ([], False)


def test_a_reader_that_leaves_does_not_stop_the_workflow(project):
    project.define(workflow("w", node("a", success=["b"]), node("b")))
    running = project.start("workflow", "run", "w")
    running.stdout.close()
    assert (running.wait(60), project.trace()) == (0, ["a", "b"])


def test_artifacts_past_the_limit_fail_the_job(project):
    project.write(
        "big.yml",
        """[{hosts: localhost, gather_facts: no, tasks: [set_stats: {data: {big: "{{ 'x' * 9000000 }}"}}]}]""",
    )
    project.define(workflow("w", node("a", "big.yml")))
    job = project.run("w", expect=2)
    assert len(json.dumps(job)) < 1000
    assert "larger than the limit" in project.text("logs", job["id"])


@pytest.mark.parametrize("named_in", ["the node", "ansible.cfg"])
def test_an_inventory_that_cannot_be_read_fails_its_node(project, named_in):
    project.write("cloud.sh", "#!/bin/sh\nexit 1\n").chmod(0o755)
    if named_in == "ansible.cfg":
        project.write("ansible.cfg", "[defaults]\ninventory = cloud.sh\n")
    project.write("all.yml", [{"hosts": "all", "tasks": [{"ping": None}]}])
    inventory = "cloud.sh" if named_in == "the node" else None
    project.define(workflow("w", node("a", "all.yml", inventory=inventory, success=["b"]), node("b")))
    assert statuses(project.run("w", expect=2)) == {"a": "failed", "b": "do_not_run"}


def test_a_limit_that_a_job_template_withholds_draws_a_warning(project):
    templates = [{"name": "deaf", "playbook": "step.yml"}]
    templates.append({"name": "asks", "playbook": "step.yml", "ask_limit_on_launch": True})
    inner = workflow("inner", node("a", "deaf"), node("b", "asks"), node("c"))
    project.define(workflow("w", node("nest", "inner")), inner, job_templates=templates)
    _, messages = project.finish(project.start("workflow", "preview", "w", "--limit", "web1"))
    assert 'limit does not apply to "a": a job template needs ask_limit_on_launch' in messages


def test_ansible_cfg_can_let_an_unreadable_inventory_pass(project):
    project.write("cloud.sh", "#!/bin/sh\nexit 1\n").chmod(0o755)
    project.write("ansible.cfg", "[inventory]\nunparsed_is_failed = false\n")
    project.define(workflow("w", node("a", inventory="cloud.sh")))
    assert project.run("w")["status"] == "successful"


# An agent leads a session, in which its commands run.
SHOWS_AGENT = """
- hosts: localhost
  gather_facts: false
  tasks:
    - command:
        argv:
          - "{{ ansible_playbook_python }}"
          - -c
          - import json, os; print(json.dumps([os.getsid(0), os.getenv('MINE'), os.getcwd()]))
      environment: "{{ {'MINE': mine} if mine is defined else {} }}"
      register: seen
    - set_stats: {data: "{{ {step: seen.stdout | from_json} }}"}
"""


def test_only_the_jobs_of_one_launch_without_credentials_share_a_local_agent(project):
    project.typing("planted", "credential", "set", "api", "secret", "value")
    project.write("shows.yml", SHOWS_AGENT)
    project.write("deeper/shows.yml", SHOWS_AGENT)
    project.define(
        workflow(
            "w",
            node("first", "shows.yml", extra_data={"mine": "set"}, success=["second"]),
            node("second", "deeper/shows.yml", success=["trusted"]),
            node("trusted", "shows.yml", credentials=["api"], success=["last"]),
            node("last", "shows.yml"),
        )
    )
    seen = project.run("w", "-e", f"ansible_python_interpreter={sys.executable}")["artifacts"]
    agents = {step: each[0] for step, each in seen.items()}
    assert agents["trusted"] not in (agents["first"], agents["last"])
    assert seen["first"] == [agents["second"], "set", str(project.folder)]
    assert seen["second"] == [agents["first"], None, str(project.folder / "deeper")]
    for agent in set(agents.values()):
        with suppress(psutil.NoSuchProcess):
            assert psutil.Process(agent).cmdline() == []
    assert os.listdir(project.folder.parent / "ansible/tmp") == []
