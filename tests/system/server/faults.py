"""Runs workflows while something is killed, frozen or out of disk space, and checks what must hold all the same.

A round launches workflows, strikes at a seeded moment, and relaunches whatever that broke until all have succeeded.
"""

import itertools
import os
import signal
import tempfile
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

import httpx
import psutil

from tests.server.support import ENDED, Server
from tests.support import wait_until
from tests.system.disks import filled, small_disk
from tests.system.server.cluster import Cluster
from tests.workflow.support import Project, approval, node, workflow

FAULTS = {
    "command": ("kill", "freeze", "fill"),
    "command beside a server": ("kill",),
    "server": ("kill", "freeze", "fill"),
    "server on postgresql": ("kill", "freeze"),
    "worker": ("kill", "freeze", "fill"),
    "postgresql": ("kill", "freeze", "fill"),
}
LEASE_SECONDS = 3
LONGEST_OUTAGE = 2 * LEASE_SECONDS
ROUND_SECONDS = 120
STEPS = ("first", "beside", "inner", "last")
MARKS = """
- hosts: localhost
  gather_facts: false
  vars: {mark: "{{ run }} {{ step }} {{ awx_job_id }}"}
  tasks:
    - shell: >-
        echo {{ mark }} begin >> $SCRATCH/trace; sleep {{ pause if step == 'beside' else 0.2 }};
        echo {{ mark }} end >> $SCRATCH/trace
    - assert: {that: "[by_first, by_beside, by_inner] == [run, run, run]"}
      when: step == 'last'
    - set_stats: {data: "{{ {'by_' ~ step: run} }}"}
"""
WORKFLOWS = [
    workflow(
        "w",
        node("first", "marks.yml", success=["beside", "gate"]),
        node("beside", "marks.yml", success=["last"]),
        approval("gate", success=["nest"], context_template="{{ by_first }}"),
        node("nest", "nested", success=["last"]) | {"extra_data": {}},
        node("last", "marks.yml", all_parents_must_converge=True),
        ask_variables_on_launch=True,
    ),
    workflow("nested", node("inner", "marks.yml")),
]


def send(processes, number):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.send_signal(number)


def _has_ended(future):
    """One that ended with an error raises it."""
    return future.done() and future.result() is None


@contextmanager
def trial(victim, chance):
    with ExitStack() as stack:
        folder, cluster, disk = Path(stack.enter_context(tempfile.TemporaryDirectory())), None, None
        folder.chmod(0o755)
        if victim == "postgresql":
            disk = stack.enter_context(small_disk(folder / "disk", "160m", mode=755))
        if "postgresql" in victim or victim == "worker":
            cluster = stack.enter_context(closing(Cluster(parent=disk)))
        if not disk:
            disk = stack.enter_context(small_disk(folder / "disk", "64m", mode=755))
        variables = {"ONWARD_LEASE_SECONDS": LEASE_SECONDS, "ONWARD_HOME": folder / "home" if cluster else disk}
        server = stack.enter_context(closing(Server(folder, cluster and cluster.new_database(), **variables)))
        yield Trial(victim, chance, server, cluster, disk)


class Trial:
    def __init__(self, victim, chance, server, cluster, disk):
        self.victim, self.chance, self.server, self.cluster, self.disk = victim, chance, server, cluster, disk
        # A server of another folder shows and answers a command's jobs, but does not take them over.
        own = Project(server.folder / "elsewhere", server.project.started, server.project.environment)
        self.project = own if victim == "command" else server.project
        self.project.write("ansible.cfg", (server.project.folder / "ansible.cfg").read_text())
        self.project.write("marks.yml", MARKS)
        self.project.define(*WORKFLOWS)
        self.worker_home = disk if victim == "worker" else server.folder / "workers"
        server.start(workers=0)
        self.workers = [self._new_worker() for _ in range(2 if cluster else 0)]
        self.commands, self.names, self.known_jobs, self.seconds = [], itertools.count(), 0, 1.5

    def calibrate(self):
        """Learn how long a round takes once all is loaded, so that the faults are spread over the whole of it."""
        for _ in range(2):
            self.round(None)

    def round(self, fault):
        """Return counts of what happened. A breach of the rules is an AssertionError."""
        self.ended, self.relaunched, self.refusals = {}, set(), 0
        pause = self.chance.choice([0.2, 0.2, LEASE_SECONDS + 1]) if fault else 0.2  # Some tasks outlast a lease.
        runs = [self._launch(pause) for _ in range(1 if "command" in self.victim else 2)]
        wait_until(self._jobs)
        began, moment = time.monotonic(), self.chance.uniform(0, self.seconds + pause / 2)
        with ThreadPoolExecutor(1) as thread:
            striking = thread.submit(self._strike, fault, moment, self.chance.uniform(0.1, LONGEST_OUTAGE))
            while not self._attend(is_calm=_has_ended(striking)):
                assert time.monotonic() < began + ROUND_SECONDS, f"a job hangs: {self._jobs()}\n{self.server.log}"
                time.sleep(0.15)
        if not fault:
            self.seconds = 0.8 * (time.monotonic() - began)
        for command in self.commands:
            assert "Traceback" not in (messages := command.communicate(timeout=30)[1]), messages
        self.commands.clear()
        counts = self._judge(runs, jobs := self._jobs())
        self.known_jobs = jobs[-1]["id"]
        with suppress(AssertionError):
            wait_until(lambda: not self._leftovers(), 20)
        assert self._leftovers() == []
        return counts + Counter(faults=1, relaunches=len(self.relaunched), refusals=self.refusals)

    def _new_worker(self):
        return self.server.add_worker(ONWARD_HOME=str(self.worker_home / str(len(self.server.workers) % 2)))

    def _launch(self, pause):
        run = f"run{next(self.names)}"
        if "command" in self.victim:
            self.commands.append(self.project.start("workflow", "run", "w", "-e", f"{run=!s} {pause=}", "--json"))
        else:
            self.server.admin.launch("w", extra_vars={"run": run, "pause": pause})
        return run

    def _strike(self, fault, moment, outage):
        if not fault:
            return
        time.sleep(moment)
        if fault == "fill":
            with filled(self.disk):
                time.sleep(outage)
        elif fault == "freeze":
            send(victims := self._victims(), signal.SIGSTOP)
            time.sleep(outage)
            send(victims, signal.SIGCONT)
        else:
            send(victims := self._victims(), signal.SIGKILL)
            psutil.wait_procs(victims if self.victim == "postgresql" else [], 30)
            time.sleep(outage * (self.victim == "postgresql"))
        self._repair(fault)

    def _victims(self):
        if self.victim == "postgresql":
            return self.cluster.processes()
        if self.victim == "worker":
            return self.workers[:1]
        return self.commands[:1] if "command" in self.victim else [self.server.process]

    def _repair(self, fault):
        """Start again what has died, as a service manager would."""
        if self.victim == "postgresql" and not self.cluster.processes():
            self.cluster.start()
        elif fault == "kill" and self.victim == "worker":
            self.workers.pop(0).wait()
            self.workers.append(self._new_worker())
        elif fault == "kill" and self.victim.startswith("server"):
            self.server.process.wait()
            self.server.start(workers=0)

    def _jobs(self):
        jobs = self._ask("GET", "jobs?children=true&limit=200")["jobs"]
        return [job for job in reversed(jobs) if job["id"] > self.known_jobs]

    def _ask(self, method, path, body=None):
        reply = self.server.admin.request(method, path, json=body)
        if reply.status_code in (409, 503):
            self.refusals += 1
            raise httpx.TransportError(reply.text)
        assert reply.is_success, reply.text
        return reply.json()

    def _attend(self, is_calm):
        """Do what a user would, and tell whether every run has succeeded."""
        is_idle = all(command.poll() is not None for command in self.commands)
        with suppress(httpx.TransportError):
            jobs = self._jobs()
            for job in jobs:
                assert self.ended.get(job["id"], job["status"]) == job["status"], f"an ended job has changed: {job}"
                if job["status"] in ENDED:
                    self.ended[job["id"]] = job["status"]
                elif job["type"] == "workflow_approval" and self.chance.random() < 0.5:
                    self.ended[job["id"]] = self._ask("POST", f"approvals/{job['id']}/approve", {})["status"]
            assert self.ended.keys() <= {job["id"] for job in jobs}, "an ended job is gone"
            self.relaunched |= {job["relaunch_of"] for job in jobs if job["relaunch_of"]}
            latest = [job for job in jobs if not job["parent_id"] and job["id"] not in self.relaunched]
            for job in latest if is_calm and is_idle else ():
                if job["status"] in ENDED and job["status"] != "successful":
                    self._relaunch(job["id"])
            return is_calm and is_idle and all(job["status"] == "successful" for job in latest)
        return False

    def _relaunch(self, job):
        if self.victim == "command":
            self.commands.append(self.project.start("relaunch", job, "--json"))
        else:
            self._ask("POST", f"jobs/{job}/relaunch", {})

    def _judge(self, runs, jobs):
        by_id, marks = {job["id"]: job for job in jobs}, [line.split() for line in self.server.scratch.trace()]
        assert max(Counter(map(tuple, marks)).values(), default=1) == 1, f"a job ran twice: {marks}"
        attempts = defaultdict(list)
        for run, step, job, mark in marks:
            if mark == "begin":
                attempts[run, step].append(by_id[int(job)])
            assert attempts[run, step][-1]["id"] == int(job), f"two attempts ran side by side: {marks}"
        assert set(attempts) == set(itertools.product(runs, STEPS)), f"a step was left out: {marks}"
        finished = {int(job) for _, _, job, mark in marks if mark == "end"}
        for (_, step), tried in attempts.items():
            assert len({job["root_id"] for job in tried}) == len(tried), f"a node ran again by itself: {tried}"
            assert (tried[-1]["status"], tried[-1]["id"] in finished) == ("successful", True), tried
            # A nested workflow that did not succeed runs again as a whole.
            assert step == "inner" or all(job["status"] != "successful" for job in tried[:-1]), tried
        gates = Counter(job["status"] for job in jobs if job["type"] == "workflow_approval")
        assert gates.pop("successful", 0) == len(runs), f"an approval was lost, or asked twice: {jobs}"
        assert not gates or self.victim == "command", f"an approval stopped waiting: {jobs}"
        playbooks = [job for job in jobs if job["type"] == "job"]
        return Counter(playbooks=len(playbooks), interrupted=sum(job["status"] != "successful" for job in playbooks))

    def _leftovers(self):
        """Return the files and processes that are there besides the services and their preloaded engines."""
        services = {process.pid for process in (self.server.process, *self.workers)}
        found = [str(path) for path in self.server.folder.glob("**/spool*/*")]
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                is_ours = process.environ().get("SCRATCH") == str(self.server.scratch.folder)
                if is_ours and process.pid != os.getpid() and not {process.pid, process.ppid()} & services:
                    found.append(" ".join(process.cmdline())[:200])
        return found
