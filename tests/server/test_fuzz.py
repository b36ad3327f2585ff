"""Generated requests, valid and not, never get a 500."""

import subprocess

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.server.test_access import ROUTES
from tests.support import SCRIPTS
from tests.workflow.support import approval, node, survey, workflow

# They never end, or would have the server call an address that the generator made up.
LEFT_OUT = "/events$|/(repositories|runners)/.+/(pull|push|discard|check)$"
CALLING_OUT = ("set_repository", "set_webhook")
REVOKE = "revoke_token"  # It comes last, since it soon hits the token in use.
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(st.characters(exclude_categories=["Cs"])),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
    max_leaves=5,
)
KEYS = st.sampled_from("extra_vars inventory limit nodes comment scope id id__in name__gt page order_by format".split())


def populate(server):
    server.project.write("onward.yml", {"inventories": {"lab": "step.yml"}})
    asks = {"ask_variables_on_launch": True, "ask_limit_on_launch": True}
    server.project.define(
        workflow("w", approval("gate"), **asks, **survey({"variable": "v", "required": False})),
        workflow("p", node("a")),
    )
    return [server.admin.run("p")["id"], server.admin.launch("w"), server.admin.template("w")]


def test_schemathesis_finds_no_server_error(new_server):
    server = new_server().start()
    populate(server)
    command = [
        SCRIPTS / "st",
        "run",
        f"{server.url}/api/v1/openapi.json",
        "-H",
        f"Authorization: Bearer {server.token}",
    ]
    command += ["--checks=not_a_server_error,response_schema_conformance", "--phases=coverage,fuzzing", "--seed=1"]
    command += ["--max-examples=10", "--generation-database=none", "--suppress-health-check=all"]
    most = [f"--exclude-path-regex={LEFT_OUT}", *(f"--exclude-operation-id={name}" for name in (*CALLING_OUT, REVOKE))]
    for selection in most, [f"--include-operation-id={REVOKE}"]:
        assert server.admin.get("jobs").status_code == 200
        done = subprocess.run([*command, *selection], cwd=server.scratch.folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout[-6000:] + done.stderr


def test_the_awx_routes_give_no_server_error(server):
    ids = st.sampled_from([number + step for number in populate(server) for step in (0, 1)]) | st.integers()
    collections = st.sampled_from(["jobs", "workflow_jobs", "workflow_approvals", "x"])
    routes = st.sampled_from([each for each in ROUTES if each[1].startswith("/api/v2/")])
    queries = st.dictionaries(KEYS, st.text(max_size=6) | st.integers(), max_size=2)

    @settings(max_examples=400, suppress_health_check=list(HealthCheck))
    @given(routes, ids, collections, queries, st.dictionaries(KEYS, VALUES, max_size=2) | VALUES)
    def ask(route, number, collection, query, body):
        path = route[1].format(id=number, collection=collection, user="admin", _=1)
        assert server.admin.request(route[0], path, params=query, json=body).status_code < 500

    ask()
