"""A real `onward serve` on a free loopback port, with its project, its users and, on PostgreSQL, its workers."""

import json
import os
import re
import shutil
import signal
import sys
import threading
from contextlib import closing, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from unittest import mock
from urllib.parse import parse_qsl, urlsplit

import httpx

from onward.jobs.store import Store
from tests.support import wait_until
from tests.workflow.support import STEP, Project

PASSWORD = "correct horse battery"
ENDED = ("successful", "failed", "error", "canceled")


class Client(httpx.Client):
    """Speaks to /api/v1, unless a path starts with a slash."""

    def request(self, method, url, **options):
        return super().request(method, url if url.startswith(("/", "http")) else f"/api/v1/{url}", **options)

    def ask(self, method, path, body=None, /, expect=None, **query):
        reply = self.request(method, path, json=body, params=query or None)
        assert reply.status_code == expect if expect else reply.is_success, (reply.status_code, reply.text)
        return reply.json() if reply.content else None

    def read(self, path, /, **query):
        return self.ask("GET", path, **query)

    def template(self, name):
        return next(each["id"] for each in self.read("templates") if each["name"] == name)

    def launch(self, name, **body):
        return self.ask("POST", f"templates/{self.template(name)}/launch", body)["job"]["id"]

    def ended(self, job, seconds=60):
        wait_until(lambda: self.read(f"jobs/{job}")["job"]["status"] in ENDED, seconds)
        detail = self.read(f"jobs/{job}")
        return detail["job"] | {"nodes": detail["nodes"]}

    def run(self, name, **body):
        return self.ended(self.launch(name, **body))

    def node(self, job, identifier):
        return next(each for each in self.read(f"jobs/{job}")["nodes"] if each["identifier"] == identifier)

    def waiting(self, job):
        return wait_until(lambda: self.read(f"jobs/{job}")["job"]["waiting_approvals"])[0]

    def output(self, job):
        return self.get(f"jobs/{job}/output.txt").text

    def events(self, path, **headers):
        """Yield each event's name, id and data."""
        with self.stream("GET", f"/api/v1/{path}", headers=headers) as reply:
            assert reply.status_code == 200, reply.read()
            fields = {}
            for line in reply.iter_lines():
                if line:
                    fields.update([line.split(": ", 1)])
                elif "event" in fields:
                    yield fields["event"], fields.get("id"), json.loads(fields["data"])
                    fields = {}


class Server:
    def __init__(self, folder, database=None, **variables):
        self.folder, self.database, self.home = folder, database, folder / "home"
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(("ANSIBLE_", "ONWARD_"))}
        (folder / "tmp").mkdir(parents=True)
        own = {
            "SCRATCH": folder / "scratch",
            "TMPDIR": folder / "tmp",
            "ONWARD_HOME": self.home,
            "ONWARD_KEY_FILE": folder / "secret.key",
            "ONWARD_DATABASE": database or "",
            "ONWARD_LINGER": 0,
            "ANSIBLE_HOME": folder / "ansible",
            "ANSIBLE_REMOTE_TMP": folder / "remote",
        }
        environment = inherited | {name: str(value) for name, value in (own | variables).items()}
        self.project = Project(folder / "project", [], environment)
        self.scratch = Project(folder / "scratch", [])
        """Where steps leave their traces, and look for what holds or fails them."""
        self.workers, self.port, self._users = [], 0, {}
        self.reset()

    def reset(self):
        for entry in [*self.project.folder.glob("*"), *self.scratch.folder.glob("*")]:
            shutil.rmtree(entry) if entry.is_dir() and not entry.is_symlink() else entry.unlink()
        self.scratch.write("trace")
        self.project.write("step.yml", STEP)
        self.project.write(
            "ansible.cfg", f"[defaults]\ninterpreter_python = {sys.executable}\nlocalhost_warning = no\n"
        )

    def start(self, *arguments, workers=1, token=None):
        if not self._users:
            self.token = token or self.project.text("token", "create", "admin").removesuffix("\n")
        with (self.folder / "log").open("a") as log:
            self.process = self.project.start("serve", "--port", self.port, *arguments, stderr=log)
        while self.database and len(self.workers) < workers:
            self.add_worker()
        self.greeting = self.process.stdout.readline()
        assert "Onward serves" in self.greeting, self.log
        self.port = self.port or int(self.greeting.rpartition(":")[2])
        self.url = f"http://127.0.0.1:{self.port}"
        self.admin = self._users.setdefault("admin", self.client(self.token))
        return self

    def add_worker(self, *arguments, **variables):
        """Each has a home of its own and starts outside the project, as on another machine."""
        folder = self.folder / f"worker-{len(self.workers)}"
        folder.mkdir()
        place = Project(
            folder, self.project.started, self.project.environment | {"ONWARD_HOME": str(folder)} | variables
        )
        with (self.folder / "log").open("a") as log:
            self.workers.append(worker := place.start("worker", *arguments, stderr=log))
        assert "takes jobs" in worker.stdout.readline(), self.log
        return worker

    def stop(self, number=signal.SIGTERM):
        self.process.send_signal(number)
        return self.process.wait(60)

    def close(self):
        for process in self.project.started:
            with process:
                process.kill()
        for client in self._users.values():
            client.close()
        assert "Traceback" not in self.log, self.log

    @property
    def log(self):
        return (self.folder / "log").read_text() if (self.folder / "log").exists() else ""

    def client(self, token=None, **options):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        return Client(base_url=self.url, headers=headers, timeout=60, verify=False, trust_env=False, **options)

    def user(self, name, *roles):
        if name not in self._users:
            self.admin.ask("POST", "users", {"username": name, "password": PASSWORD})
            self._users[name] = self.client(self.admin.ask("POST", "tokens", {"username": name})["token"])
        self.admin.ask("PATCH", f"users/{name}", {"roles": roles})
        return self._users[name]

    @contextmanager
    def store(self):
        with (
            mock.patch.dict(os.environ, self.project.environment),
            closing(Store()) as store,
            store.writing() as session,
        ):
            yield session

    def credential(self, name, kind, **fields):
        self.admin.ask("PUT", f"credentials/{name}", {"kind": kind, "fields": fields})

    def setup_token(self):
        return re.search(r"/setup#(\S+)", self.process.stdout.readline())[1]


@contextmanager
def listening(answer):
    """Serve on loopback. `answer(request)` returns a status, a JSON body and maybe headers, or None to hang up."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.route, self.query = urlsplit(self.path).path, dict(parse_qsl(urlsplit(self.path).query))
            self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            if reply := answer(self):
                status, body, headers = (*reply, {})[:3]
                content = body if isinstance(body, bytes) else json.dumps(body).encode()
                with suppress(OSError):
                    self.send_response(status)
                    for name, value in ({"Content-Length": len(content)} | headers).items():
                        self.send_header(name, value)
                    self.end_headers()
                    self.wfile.write(content)

        do_POST = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as peer:
        threading.Thread(target=peer.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{peer.server_port}"
        finally:
            peer.shutdown()
