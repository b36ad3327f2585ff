"""Who gets in, and what each of them may do."""

import re
import socket

import pytest

from onward.server import app, guard
from tests.server.support import PASSWORD
from tests.support import wait_until
from tests.workflow.support import approval, child, node, survey, workflow

ROUTES = sorted(
    (method, f"{prefix}{route.path}")
    for prefix, routers in app.ROUTERS.items()
    for router in routers
    for route in router.routes
    for method in route.methods
)
WITHOUT_SIGN_IN = {*guard.OPEN, "GET /health"}
# These concern only the caller, or list only what the caller may see.
FOR_EVERY_USER = re.compile(
    r"OPTIONS .*|\w+ /api/v1/(session.*|tokens)|GET /api/v1/(templates|jobs|approvals|events)"
    r"|GET /api/v2/(\w+|\{collection\})/"
)


def test_every_route_refuses_a_stranger_and_a_user_without_the_role(server):
    server.project.write("onward.yml", {"inventories": {"all": "step.yml"}})
    server.project.define(workflow("classified", node("a", success=["gate"]), approval("gate"), roles=["ops"]))
    waiting = server.admin.waiting(job := server.admin.launch("classified"))
    step, template = child(server.admin.read(f"jobs/{job}"), "a")["job"], server.admin.template("classified")
    ids = {"approvals": waiting, "templates": template, "tokens": 1, "v2/jobs": step}
    ids["inventories"] = server.admin.read("/api/v2/inventories/")["results"][0]["id"]
    stranger, outsider = server.client(), server.user("outsider", "others")
    assert len(ROUTES) > 90
    for method, pattern in ROUTES:
        if f"{method} {pattern}" in WITHOUT_SIGN_IN:
            continue
        number = next((number for word, number in ids.items() if f"{word}/{{id}}" in pattern), job)
        path = re.sub(
            r"\{\w+\}", "admin", pattern.replace("{id}", str(number)).replace("{collection}", "workflow_jobs")
        )
        assert stranger.request(method, path, content="{").status_code == 401, (method, path)
        if not FOR_EVERY_USER.fullmatch(f"{method} {pattern}"):
            assert outsider.request(method, path, json={}).status_code == 403, (method, path)
        elif method == "GET" and path != "/api/v1/events":
            assert "classified" not in outsider.get(path).text, path
    assert server.admin.read(f"jobs/{job}")["job"]["waiting_approvals"] == [waiting]


def test_a_designer_edits_files_but_is_no_admin(server):
    dee = server.user("dee", "designer")
    assert dee.get("files").status_code == 200
    assert {dee.get(path).status_code for path in ("users", "credentials", "audit", "schedules", "/metrics")} == {403}


def test_the_first_start_prints_a_link_that_works_once(new_server):
    server = new_server().start(workers=0)
    token, browser = server.setup_token(), server.client()
    assert browser.read("session")["user"] is None
    browser.ask("POST", "session", {"username": "admin", "password": ""}, expect=401)
    assert server.client(token).get("jobs").status_code == 401
    browser.ask("POST", "setup", {"token": token, "password": "short"}, expect=400)
    assert browser.ask("POST", "setup", {"token": token, "password": PASSWORD})["user"]["roles"] == ["admin"]
    browser.ask("POST", "setup", {"token": token, "password": PASSWORD}, expect=403)
    assert server.stop() == 0
    server.start(workers=0)
    assert browser.read("session")["user"]["username"] == "admin"
    server.stop()
    assert "setup" not in server.process.stdout.read()
    with pytest.raises(ConnectionRefusedError), socket.create_connection(("127.0.0.1", server.port)):
        pass


def test_a_session_needs_its_csrf_token_and_ends_with_a_new_password(server):
    server.user("sam")
    browser, other = server.client(), server.client()
    reply = browser.post("session", json={"username": "sam", "password": PASSWORD})
    assert all("HttpOnly" in each and "SameSite=lax" in each for each in reply.headers.get_list("set-cookie"))
    other.ask("POST", "session", {"username": "sam", "password": PASSWORD})
    change = {"current_password": PASSWORD, "password": PASSWORD}
    for headers in {}, {"X-CSRFToken": other.read("session")["csrf_token"]}:
        assert browser.put("session/password", json=change, headers=headers).status_code == 403
    browser.headers["X-CSRFToken"] = reply.json()["csrf_token"]
    assert browser.put("session/password", json=change, headers={"Origin": "https://else.example"}).status_code == 403
    browser.headers["X-CSRFToken"] = browser.ask("PUT", "session/password", change)["csrf_token"]
    assert (browser.get("jobs").status_code, other.get("jobs").status_code) == (200, 401)
    cookie = browser.cookies["onward_session"]
    browser.ask("DELETE", "session")
    assert server.client(cookies={"onward_session": cookie}).get("jobs").status_code == 401


def test_guessing_is_rate_limited_even_for_the_right_password(server):
    server.user("guessed")
    statuses = [server.client().get("jobs", auth=("guessed", f"wrong {n}")).status_code for n in range(11)]
    assert statuses == [401] * 10 + [429]
    reply = server.client().post("session", json={"username": "guessed", "password": PASSWORD})
    assert (reply.status_code, int(reply.headers["Retry-After"]) > 0) == (429, True)
    assert len(server.admin.read("audit", username="guessed", action="sign_in.fail")) == 10


def test_users_and_tokens_from_the_command_line(server):
    project = server.project
    project.typing(f"{PASSWORD}\n", "user", "add", "cli", "--role", "ops,designer")
    assert server.client().get("files", auth=("cli", PASSWORD)).status_code == 200
    token = project.json("token", "create", "cli", "--read-only")
    reader = server.client(token["token"])
    assert (reader.get("files").status_code, reader.post("tokens", json={}).status_code) == (200, 403)
    project.json("user", "set", "cli", "--disabled")
    assert reader.get("files").status_code == server.client().get("files", auth=("cli", PASSWORD)).status_code == 401
    project.json("user", "set", "cli", "--no-disabled")
    assert token["token"] not in project.text("token", "list")
    project.text("token", "revoke", token["id"])
    assert reader.get("files").status_code == 401
    assert "last admin" in project.refusal("user", "remove", "admin")
    assert "no user" in project.refusal("token", "create", "nobody")


def test_a_stream_ends_with_its_sign_in(server):
    server.user("leaver")
    token = server.admin.ask("POST", "tokens", {"username": "leaver"})
    events = server.client(token["token"]).events("events")
    next(events)
    server.admin.ask("DELETE", f"tokens/{token['id']}")
    assert {name for name, _, _ in events} <= {"activity"}


@pytest.mark.parametrize(
    ("options", "status", "field"),
    [
        ({"headers": {"Host": "rebound.example"}, "json": {}}, 400, "Host"),
        ({"content": "{"}, 422, "body"),
        ({"content": b" " * (2 << 20)}, 413, "body"),
        ({"json": {"username": 1}}, 422, "username"),
        ({"json": {"username": "a", "rolls": []}}, 422, "rolls"),
        ({"content": r'{"username": "a", "roles": ["\u0000"]}'}, 422, "roles"),
        ({"content": r'{"username": "\ud800"}'}, 422, "username"),
        ({"json": {"username": "a b"}}, 400, "username"),
    ],
)
def test_a_bad_request_is_told_which_field(server, options, status, field):
    reply = server.admin.post("users", **{"headers": {"Content-Type": "application/json"}} | options)
    assert (reply.status_code, [each["field"] for each in reply.json()["fields"]]) == (status, [field])


def test_health_metrics_and_headers(server):
    server.project.define(workflow("w", approval("gate")))
    server.admin.launch("w")
    health = server.client().get("/health", headers={"Host": "10.0.0.1"})
    assert health.json() == {"status": "ok"}
    assert "default-src 'self'" in health.headers["Content-Security-Policy"]
    assert "onward_approvals_waiting 1.0" in server.user("prometheus", "metrics").get("/metrics").text
    assert wait_until(lambda: [each["alive"] for each in server.admin.read("workers")["workers"]]) == [True]


def test_a_caller_past_the_request_rate_is_refused_and_others_are_not(new_server):
    server = new_server(ONWARD_REQUESTS_PER_MINUTE=5).start(workers=0)
    other = server.user("other")
    replies = [other.get("jobs") for _ in range(6)]
    assert [reply.status_code for reply in replies] == [200] * 5 + [429]
    assert "limit of 5 requests a minute" in replies[-1].json()["detail"]
    assert 0 < int(replies[-1].headers["Retry-After"]) <= 60
    assert (server.admin.get("jobs").status_code, other.get("/health").status_code) == (200, 200)


def test_a_survey_variable_that_a_form_fills_cannot_be_sent_past_the_form(server):
    server.project.define(workflow("w", approval("gate"), **survey({"variable": "size", "required": False})))
    field = {"name": "choice", "type": "enum", "values": ["small"], "model": "size"}
    server.project.write("forms/f.yml", {"name": "f", "workflow": "w", "fields": [field]})
    path = f"templates/{server.admin.template('f')}/launch"
    assert server.admin.ask("POST", path, {"extra_vars": {"size": "huge"}}, expect=400)["fields"][0]["field"] == "size"
