"""Credentials reach playbooks and git, and show nowhere."""

import base64
import subprocess
import sys
from contextlib import suppress

import psutil
import psycopg
from cryptography.hazmat.primitives import serialization as keys
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from tests.server.support import PASSWORD, listening
from tests.server.test_access import ROUTES
from tests.workflow.support import child, git, node, statuses, survey, workflow

PLANTED = {name: f"planted-{name}-7f3a" for name in ("secret", "login", "become", "vault", "survey", "form")}
LOUD = """
- hosts: localhost
  gather_facts: false
  vars_files: [vaulted.yml]
  tasks:
    - debug: {msg: "{{ [api, login, pin, database] }} {{ opened }} {{ unlock | default('no vault variable') }}"}
    - set_stats: {data: {copied: "is {{ api }}"}}
    - assert: {that: ["api | length == 19", "login.user == 'deploy'", "database is search('form')"]}
- import_playbook: step.yml
"""


def encrypt(project, name, text, password):
    project.write(name, text)
    command = [sys.executable, "-m", "ansible", "vault", "encrypt", "--vault-password-file", "password", name]
    project.write("password", password)
    subprocess.run(
        command, cwd=project.folder, env=project.environment, check=True, capture_output=True, stdin=subprocess.DEVNULL
    )
    project.remove("password")


def everything_stored(server):
    yield from (path.read_bytes() for path in server.folder.rglob("*") if path.is_file())
    if server.database:
        with psycopg.connect(server.database) as connection:
            for (table,) in connection.execute(
                "SELECT tablename FROM pg_tables WHERE schemaname = 'public'"
            ).fetchall():
                for row in connection.execute(f'SELECT * FROM "{table}"'):
                    yield from (cell if isinstance(cell, bytes) else str(cell).encode() for cell in row)


def test_a_planted_secret_is_in_no_reply_output_argument_database_or_file(new_server):
    server = new_server().start()
    server.credential("api", "secret", value=PLANTED["secret"])
    server.credential("login", "ssh", username="deploy", password=PLANTED["login"], become_password=PLANTED["become"])
    server.credential("unlock", "vault", password=PLANTED["vault"])
    server.project.typing(PLANTED["form"], "credential", "set", "db", "secret", "value")
    encrypt(server.project, "vaulted.yml", "opened: sesame", PLANTED["vault"])
    server.project.write("loud.yml", LOUD)
    loud = node("a", "loud.yml", credentials=["api", "login", "unlock"], verbosity=4)
    server.project.define(workflow("w", loud, roles=["ops"], **survey({"variable": "pin", "type": "password"})))
    server.project.write("forms/f.yml", {"name": "f", "workflow": "w", "credentials": {"database": "db"}})
    server.scratch.write("hold-a")
    job = server.admin.launch("f", extra_vars={"pin": PLANTED["survey"]})
    server.user("ana"), server.scratch.held("a")
    found = []
    for process in (
        each
        for started in server.project.started
        if started.poll() is None
        for each in psutil.Process(started.pid).children(True)
    ):
        with suppress(psutil.Error):
            found.append(str([process.cmdline(), process.environ()]).encode())
    server.scratch.remove("hold-a")
    step = child(ended := server.admin.ended(job), "a")["job"]
    assert ended["status"] == "successful", server.admin.output(step)
    assert "no vault variable" in server.admin.output(step)
    for method, pattern in ROUTES:
        for number, collection in (job, "workflow_jobs"), (step, "jobs"):
            if method == "GET" and pattern != "/api/v1/events":
                found.append(server.admin.get(pattern.format(id=number, collection=collection)).content)
    found += [
        server.project.text(*each).encode()
        for each in [("logs", job), ("jobs", step), ("credential", "list", "--json")]
    ]
    server.stop()
    everything = b"\n".join([*found, *everything_stored(server)])
    assert b"deploy" in everything
    assert [word for word in (*PLANTED.values(), PASSWORD, server.token) if word.encode() in everything] == []


def test_a_nodes_credential_beats_the_forms_and_works_from_the_command_line(server):
    for name in "token", "other":
        server.credential(name, "secret", value=f"of-{name}")
    nest = node("nest", "inner") | {"extra_data": {}}
    server.project.define(
        workflow("w", node("a", sees=["token"], credentials=["token"]), nest),
        workflow("inner", node("b", sees=["token"])),
    )
    server.project.write("forms/f.yml", {"name": "f", "workflow": "w", "credentials": {"token": "other"}})
    server.project.run("f", "-e", "token=spoofed")
    assert (server.scratch.saw("a"), server.scratch.saw("b")) == ({"token": "of-token"}, {"token": "of-other"})
    server.project.text("credential", "remove", "other")
    assert 'unknown credential "other"' in server.project.text("workflow", "check")
    assert set(statuses(server.admin.run("f")).values()) == {"error", "failed"}


def test_a_key_is_lent_through_an_agent_that_ends_with_the_job(server):
    key = Ed25519PrivateKey.generate()
    text = key.private_bytes(
        keys.Encoding.PEM, keys.PrivateFormat.OpenSSH, keys.BestAvailableEncryption(b"open sesame")
    ).decode()
    refusal = server.admin.ask("PUT", "credentials/key", {"kind": "ssh", "fields": {"ssh_key": text}}, expect=400)
    assert refusal["fields"][0]["field"] == "ssh_key"
    server.credential("key", "ssh", ssh_key=text, ssh_key_passphrase="open sesame")
    server.credential("key", "ssh", username="deploy", ssh_key="$encrypted$", ssh_key_passphrase="$encrypted$")
    gives = {"keys": "{{ lookup('pipe', 'ssh-add -L') }}", "agent": "{{ lookup('env', 'SSH_AUTH_SOCK') }}"}
    server.project.define(workflow("w", node("a", credentials=["key"], gives=gives)))
    artifacts = server.admin.read(f"jobs/{server.admin.run('w')['id']}/artifacts")
    assert (
        artifacts["keys"].removesuffix(" (stdin)")
        == key.public_key().public_bytes(keys.Encoding.OpenSSH, keys.PublicFormat.OpenSSH).decode()
    )
    assert not any(artifacts["agent"] in str(each.info["cmdline"]) for each in psutil.process_iter(["cmdline"]))
    assert list((server.folder / "tmp").glob("onward-*")) == []


def test_git_gets_its_login(server):
    server.project.commit({"step.yml": (server.project.folder / "step.yml").read_text()})
    git(server.project.folder / "origin", "update-server-info")

    def answer(request):
        if request.headers.get("Authorization") != f"Basic {base64.b64encode(b'bot:p@ss $word').decode()}":
            return 401, {}, {"WWW-Authenticate": 'Basic realm="git"'}
        path = server.project.folder / "origin/.git" / request.route.lstrip("/")
        return (200, path.read_bytes()) if path.is_file() else (404, {})

    with listening(answer) as url:
        server.project.write("onward.yml", {"repositories": {"code": {"url": url, "credential": "forge"}}})
        server.project.define(workflow("w", node("pull", "code", success=["a"]), node("a", playbook_repository="code")))
        for password, status in ("wrong one", "failed"), ("p@ss $word", "successful"):
            server.credential("forge", "git", username="bot", password=password)
            assert server.admin.run("w")["status"] == status


def test_a_secret_is_not_taken_as_an_argument(server):
    assert "=@FILE" in server.project.refusal("credential", "set", "c", "secret", "value=hush")
    assert "hush" not in server.project.refusal("credential", "set", "c", "secret", "hush")
