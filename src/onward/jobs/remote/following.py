"""Launches a node on a runner and follows it to its end. How far it has come is stored, so anybody can go on."""

import asyncio
import json
import time
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from onward.jobs import output, store
from onward.jobs.delivery.patience import patiently
from onward.jobs.model import Job, Order, Remote, Result
from onward.jobs.processes.client import Brake
from onward.jobs.remote import launching
from onward.jobs.remote.client import Client, Json, Rejected, Unreachable
from onward.jobs.scheduler import Scheduler
from onward.jobs.secrets.credentials import Credential
from onward.workflow import limits, variables
from onward.workflow.model import Runner, Status, Variable, Variables
from onward.workflow.problems import Missing, Refused, quoted

ENDED = ("successful", "failed", "error", "canceled")
FIRST_POLL, SLOWEST_POLL = 0.1, 2.0
TRIES_BEFORE_LAUNCH = 5
ABANDON_SECONDS = 30
"""How long a canceled node waits for a runner that does not answer."""
LATE_EVENTS_SECONDS = 300
HIDDEN = "$hidden due to Ansible no_log flag$"


@dataclass(frozen=True)
class Place:
    runner: Runner
    credential: Credential
    folder: Path


class _Leaving(Exception):
    """This process stops, or no longer has the job."""


async def run(
    scheduler: Scheduler, job: Job, order: Order, given: Variables, place: Place, brake: Brake
) -> Result | None:
    """Return None to leave the job for another process."""
    client = Client(place.runner, place.credential, place.folder)
    follower = _Follower(scheduler, job, client, brake)
    try:
        return await follower.run(order, given)
    except _Leaving:
        return None
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        return follower.failure(f'the runner "{client.name}" sent a reply that Onward cannot read ({error!r})')
    except Refused as reason:
        return replace(follower.failure(str(reason)), missing_target=isinstance(reason, Missing))
    finally:
        await client.close()


class _Follower:
    def __init__(self, scheduler: Scheduler, job: Job, client: Client, brake: Brake) -> None:
        self._store, self._job, self._client, self._brake = scheduler.store, job, client, brake
        self._remote: Remote | None = None
        self._failures = 0
        self._canceled_at: float | None = None
        self._cancel_sent = False
        client.before_retry = self._before_retry

    def failure(self, reason: str) -> Result:
        if self._remote is None:
            return Result(Status.ERROR, f"The job could not start: {reason}.")
        # A retry could run beside it.
        return Result(Status.ERROR, f"The remote job {self._remote.id} was lost: {reason}.", may_be_running=True)

    async def run(self, order: Order, given: Variables) -> Result:
        self._remote = await patiently(self._stored)
        if self._remote is None and (refusal := await self._launch(order, given)):
            return refusal
        assert self._remote
        path, is_workflow = _path(self._remote.type, self._remote.id), self._remote.type == "workflow_job"
        wait, ended_at = FIRST_POLL, None
        while True:
            await self._pass_on_cancel(path)
            detail = await self._client.get(path)
            if detail["status"] in ENDED:
                ended_at = ended_at or time.monotonic()
            is_overdue = ended_at is not None and time.monotonic() - ended_at > LATE_EVENTS_SECONDS
            is_final = detail["status"] in ENDED and (is_workflow or _has_all_events(detail) or is_overdue)
            if is_workflow:
                artifacts = await self._read_children(path, is_final)
            else:
                await self._read_events(path, is_final)
                artifacts = [(await self._client.get(path)).get("artifacts")] if is_final else []
            if is_final:
                return await self._result(detail, artifacts)
            await self._sleep(wait)
            wait = min(1.5 * wait, SLOWEST_POLL)

    async def _launch(self, order: Order, given: Variables) -> Result | None:
        request = await launching.prepare(self._client, order, given)
        if unsent := [name for name in request.unsent if name in order.variables or not variables.is_about_job(name)]:
            await self._say(f"The remote template does not prompt for variables, so it does not get {quoted(unsent)}.")
        await self._sleep(0)
        if self._brake.canceled.is_set():
            return Result(Status.CANCELED)
        try:
            launched = await self._client.request("POST", request.path, json=request.body)
            self._remote = Remote(int(launched["id"]), str(launched["type"]))
        except Rejected as refusal:
            await self._say(refusal.body)
            return self.failure(str(refusal))
        except (Unreachable, KeyError, TypeError, ValueError) as trouble:
            explanation = f"The launch got no usable reply and is not repeated, since it may have started: {trouble}."
            return Result(Status.ERROR, explanation, may_be_running=True)
        news = f'Launched {self._remote.type} {self._remote.id} on the runner "{self._client.name}".\n'
        if ignored := launched.get("ignored_fields"):
            news += f"[WARNING]: The runner ignored {quoted(ignored)}.\n"
        await patiently(self._save, None, self._remote, news)
        return None

    async def _pass_on_cancel(self, path: str) -> None:
        if self._brake.canceled.is_set() and not self._cancel_sent:
            try:
                await self._client.request("POST", f"{path}cancel/")
            except Unreachable:
                return
            except Rejected as refusal:
                if refusal.status != 405:  # 405 says that it has already ended.
                    await self._say(f"Cannot cancel the remote job, so it runs to its end: {refusal}.")
            self._cancel_sent = True

    def _events(self, path: str, after: int) -> AsyncGenerator[Json]:
        """Unless told not to, AWX cuts each event's output to 1,024 characters."""
        return self._client.each(f"{path}job_events/", order_by="counter", counter__gt=after, no_truncate=1)

    async def _read_events(self, path: str, is_final: bool) -> None:
        """Events can be stored out of order, so only the last read may step over a gap."""
        assert self._remote
        counter, lines = self._remote.counter, []
        async with aclosing(self._events(path, counter)) as events:
            async for event in events:
                if event["counter"] > counter + 1 and not is_final:
                    break
                if event["counter"] > counter:
                    counter = event["counter"]
                    lines.append(_lines(event))
        if lines:
            await self._advance(replace(self._remote, counter=counter), "".join(lines))

    async def _read_children(self, path: str, is_final: bool) -> list[Any]:
        """Print the jobs of a remote workflow as they end. Return their artifacts, in that order, at its end."""
        assert self._remote
        artifacts = []
        for kind, detail in sorted(await self._children(path, is_final), key=lambda child: child[1]["finished"]):
            if detail["id"] not in self._remote.children_read and (is_final or _has_all_events(detail)):
                text = f"REMOTE JOB [{detail.get('name')}] ({detail['status']})\n"
                if kind == "job":
                    text += "".join([_lines(event) async for event in self._events(_path(kind, detail["id"]), 0)])
                read = (*self._remote.children_read, int(detail["id"]))
                await self._advance(replace(self._remote, children_read=read), text)
            artifacts.append(detail.get("artifacts"))
        return artifacts

    async def _children(self, path: str, is_final: bool) -> list[tuple[str, Json]]:
        """Return the playbook jobs that have ended in a workflow job and its nested ones."""
        assert self._remote
        found, waiting, seen = [], [path], {path}
        while waiting:
            async for node in self._client.each(f"{waiting.pop()}workflow_nodes/"):
                summary = node["summary_fields"]["job"] if node.get("job") else {}
                kind = summary.get("type")
                if kind == "workflow_job" and (nested := _path(kind, node["job"])) not in seen:
                    seen.add(nested)
                    waiting.append(nested)
                is_news = summary.get("status") in ENDED and node["job"] not in self._remote.children_read
                if kind == "job" and (is_final or is_news):
                    detail = await self._settled(_path(kind, node["job"]), is_final)
                    found += [(kind, detail)] if detail.get("finished") else []
        return found

    async def _settled(self, path: str, is_final: bool) -> Json:
        """A workflow can end before the events of its last job, which bring the artifacts, are stored."""
        deadline = time.monotonic() + LATE_EVENTS_SECONDS
        while not _has_all_events(detail := await self._client.get(path)) and is_final and time.monotonic() < deadline:
            await self._sleep(FIRST_POLL * 5)
        return detail

    async def _result(self, detail: Json, artifact_maps: list[Any]) -> Result:
        merged = {key: value for each in artifact_maps if isinstance(each, dict) for key, value in each.items()}
        if HIDDEN in artifact_maps:
            await self._say("The runner hides artifacts that were set under no_log, so they are not handed on.")
        if masked := [
            key for key, value in merged.items() if any(variables.MASK in str(leaf) for leaf in variables.leaves(value))
        ]:
            await self._say(f"The runner masks the artifacts {quoted(masked)}, so they are not handed on.")
        if len(json.dumps(merged)) > limits.ARTIFACT_BYTES:
            most = limits.ARTIFACT_BYTES // limits.MEBIBYTE
            return Result(Status.FAILED, f"The remote job's artifacts are larger than the limit of {most} MiB.")
        status = Status(detail["status"])
        explanation = f"The remote job {detail['id']} ended {status}. {detail.get('job_explanation') or ''}".strip()
        artifacts = {key: Variable(value) for key, value in merged.items() if key not in masked}
        return Result(status, "" if status is Status.SUCCESSFUL else explanation, artifacts)

    async def _before_retry(self, trouble: Unreachable, wait: float) -> None:
        self._failures += 1
        if self._brake.canceled.is_set():
            self._canceled_at = self._canceled_at or time.monotonic()
        if self._remote is None and (self._failures >= TRIES_BEFORE_LAUNCH or self._canceled_at):
            raise trouble
        if self._canceled_at and time.monotonic() - self._canceled_at > ABANDON_SECONDS:
            await self._say("The runner does not answer, so its job may still be running.")
            raise trouble
        if self._failures & (self._failures - 1) == 0:  # Ever more rarely.
            await self._say(f"Trying again, since {trouble}.")
        await self._sleep(min(wait, SLOWEST_POLL) if self._canceled_at else wait)

    async def _sleep(self, seconds: float) -> None:
        brake, was_canceled = self._brake, self._brake.canceled.is_set()
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline and brake.canceled.is_set() == was_canceled and not brake.leaving.is_set():
            with suppress(TimeoutError):
                await asyncio.wait_for(brake.leaving.wait(), FIRST_POLL)
        if brake.leaving.is_set():
            raise _Leaving

    async def _advance(self, further: Remote, text: str) -> None:
        await patiently(self._save, self._remote, further, text)
        self._remote = further

    def _stored(self) -> Remote | None:
        with self._store.reading() as session:
            return session.find(self._job.id, store.REMOTE)

    def _save(self, before: Remote | None, after: Remote, text: str) -> None:
        """Output and position are stored together, so that nothing is printed twice."""
        with self._store.writing(self._job.root_id) as session:
            if session.find(self._job.id, store.REMOTE) == before:
                session.put(self._job.id, store.REMOTE, after)
                output.add(session, self._job, text.encode(errors="replace"))

    async def _say(self, line: str) -> None:
        def write() -> None:
            with self._store.writing(self._job.root_id) as session:
                output.add(session, self._job, f"{line}\n".encode(errors="replace"))

        await patiently(write)


def _path(kind: str, number: int) -> str:
    return f"{'workflow_jobs' if kind == 'workflow_job' else 'jobs'}/{int(number)}/"


def _has_all_events(detail: Json) -> bool:
    return bool(detail.get("event_processing_finished")) or detail["status"] in ("error", "canceled")


def _lines(event: Json) -> str:
    text = str(event.get("stdout") or "").replace("\r\n", "\n")
    return f"{text}\n" if text else ""
