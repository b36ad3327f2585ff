"""Server-sent events. A stream reads from the store by position, so one that is taken up again has no gap."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from typing import Annotated, Any

from fastapi import APIRouter, Header, Request
from fastapi.responses import StreamingResponse
from pydantic import BaseModel
from starlette.concurrency import run_in_threadpool

from onward.jobs.store import LARGEST_ID
from onward.server import live, sessions, visibility
from onward.server.api import approvals, jobs
from onward.server.api.jobs import Count, Job, NodeState, Output
from onward.server.shapes import Anybody, Here, Reply
from onward.server.site import Site
from onward.workflow.access import Actor
from onward.workflow.model import UNFINISHED, Kind
from onward.workflow.problems import Refused

EVENTS_AT_ONCE = 1000
KEEP_ALIVE_SECONDS = 10
LIST_SECONDS = 0.2

LastEventId = Annotated[int | None, Header(ge=0, le=LARGEST_ID)]
type Reader = Callable[[Actor], tuple[str, bool]]
"""Returns the events that are new, and whether they are the last."""

router = APIRouter(tags=["events"], default_response_class=StreamingResponse)


class Activity(Reply):
    approvals: int
    """How many wait for an answer from this user."""


def _of(kind: Any) -> dict[int | str, dict[str, Any]]:
    return {200: {"model": kind, "content": {"text/event-stream": {}}, "description": "Each event's data"}}


@router.get("/jobs/{id}/events", responses=_of(NodeState | Job))
def follow_job(
    site: Here, actor: Anybody, request: Request, id: int, after: Count = 0, last_event_id: LastEventId = None
) -> StreamingResponse:
    """Send `node` (a NodeState, with its sequence as the event's id) for every change after `after`, `job` (a Job)
    at first and after each change, and at last `end`, upon which the client should close.
    """
    position = after if last_event_id is None else last_event_id
    last_sent: object = None

    def read(actor: Actor) -> tuple[str, bool]:
        nonlocal position, last_sent
        with site.store.reading() as session:
            job = visibility.job(session, actor, id)
            text = ""
            while position < job.sequence and (rows := session.events(id, position, EVENTS_AT_ONCE)):
                text += "".join(_event("node", jobs.node_state(row), row.sequence) for row in rows)
                position = rows[-1].sequence
            [summary] = jobs.summaries(session, actor, [job])
        if last_sent != (last_sent := summary.model_dump(exclude={"elapsed"})):
            text += _event("job", summary)
        return text, job.status not in UNFINISHED

    with site.store.reading() as session:
        visibility.job(session, actor, id)
    return _stream(site, request, actor, id, read)


@router.get("/jobs/{id}/output/events", responses=_of(Output))
def follow_output(
    site: Here, actor: Anybody, request: Request, id: int, after: Count = 0, last_event_id: LastEventId = None
) -> StreamingResponse:
    """Send `output` (an Output, with its `next` as the event's id) as the job writes, and at last `end`."""
    position = after if last_event_id is None else last_event_id

    def read(actor: Actor) -> tuple[str, bool]:
        nonlocal position
        with site.store.reading() as session:
            job = visibility.job(session, actor, id)
        piece = jobs.read_output(site, job, position)
        position = piece.next
        return _event("output", piece, position) if piece.text else "", piece.ended

    with site.store.reading() as session:
        if visibility.job(session, actor, id).kind is Kind.WORKFLOW:
            raise Refused("a workflow job's output cannot be followed. Follow its events, or the output of its nodes")
    return _stream(site, request, actor, id, read)


@router.get("/events", responses=_of(Activity))
def follow_activity(site: Here, actor: Anybody, request: Request) -> StreamingResponse:
    """Send `activity` at first and whenever the list of jobs or of approvals may have changed. Then read it again."""

    def read(actor: Actor) -> tuple[str, bool]:
        with site.store.reading() as session:
            return _event("activity", Activity(approvals=approvals.count_for(session, actor))), False

    return _stream(site, request, actor, live.ALL_JOBS, read)


def _event(name: str, data: BaseModel, number: int | None = None) -> str:
    return f"event: {name}\n{'' if number is None else f'id: {number}\n'}data: {data.model_dump_json()}\n\n"


def _stream(site: Site, request: Request, actor: Actor, job: int, read: Reader) -> StreamingResponse:
    headers = {"X-Accel-Buffering": "no"}
    return StreamingResponse(_events(site, request, actor, job, read), headers=headers, media_type="text/event-stream")


async def _events(site: Site, request: Request, actor: Actor, job: int, read: Reader) -> AsyncIterator[str]:
    """A refusal ends the stream. The client then asks again, and hears the reason."""
    checked = time.monotonic()
    yield "retry: 1000\n\n"
    with site.hub.following(job) as changed, suppress(Refused):
        changed.set()
        while not site.hub.closed:
            if time.monotonic() - checked > KEEP_ALIVE_SECONDS:  # A stream must not outlast its sign-in or its role.
                if (caller := await run_in_threadpool(sessions.identify, site, request)) is None:
                    return
                if caller.user.actor != actor:
                    changed.set()
                actor, checked = caller.user.actor, time.monotonic()
                yield "event: ping\ndata: {}\n\n"
            if changed.is_set():
                changed.clear()
                text, is_last = await run_in_threadpool(read, actor)
                yield text + "event: end\ndata: {}\n\n" * is_last
                if is_last:
                    return
                if text and job == live.ALL_JOBS:
                    await asyncio.sleep(LIST_SECONDS)
                elif text.startswith("event: output"):
                    changed.set()  # More may be stored than one event takes.
            with suppress(TimeoutError):
                await asyncio.wait_for(changed.wait(), checked + KEEP_ALIVE_SECONDS - time.monotonic())
