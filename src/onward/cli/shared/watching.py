"""Shows a running workflow job: as a line for each change, or on a terminal as a live table."""

import asyncio
import shlex
from collections.abc import Sequence
from contextlib import suppress
from typing import Protocol, TextIO

from onward.cli.shared import command, job_text, text
from onward.cli.shared.keyboard import Keyboard
from onward.jobs import store
from onward.jobs.model import Job, NodeRow
from onward.jobs.scheduler import Scheduler
from onward.jobs.store import Session
from onward.workflow import access
from onward.workflow.model import Status
from onward.workflow.problems import Refused, Unavailable

REFRESH_SECONDS = 0.1
REPLIES = {"y": True, "yes": True, "n": False, "no": False}


class Board(Protocol):
    def say(self, message: str) -> None: ...

    def update(self, changed: Sequence[NodeRow], approvals: set[int], prompt: str) -> None: ...

    def close(self) -> None: ...


class Lines:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._prompt = ""

    def say(self, message: str) -> None:
        try:
            print(message, file=self._stream, flush=True)
        except OSError:
            command.discard(self._stream.fileno())  # A reader that has left must not stop the workflow.

    def update(self, changed: Sequence[NodeRow], approvals: set[int], prompt: str) -> None:
        for node in changed:
            if node.status is not Status.PENDING or node.job in approvals:
                time = "" if node.status is Status.RUNNING or node.job in approvals else job_text.node_time(node)
                details = ", ".join(filter(None, [time, f"job {node.job}" if node.job else ""]))
                state = job_text.node_state(node, approvals)
                self.say(f"{text.MARKS[node.status][0]} {node.identifier}: {state}{f' ({details})' * bool(details)}")
        if prompt and prompt != self._prompt:
            self.say(prompt)
        self._prompt = prompt

    def close(self) -> None:
        """Nothing stays on the screen that would need finishing."""


class Watcher:
    def __init__(self, scheduler: Scheduler, job: Job, board: Board, keyboard: Keyboard | None) -> None:
        self._scheduler, self._job, self._board, self._keyboard = scheduler, job, board, keyboard
        self._sequence = 0
        self._announced: set[int] = set()
        self._asking: Job | None = None
        self._stopping = False

    async def run(self) -> None:
        while True:
            await asyncio.sleep(REFRESH_SECONDS)
            with suppress(Unavailable):
                self._take_reply()
                self.refresh()

    def refresh(self) -> None:
        with self._scheduler.store.reading() as session:
            job = session.job(self._job.id)
            changed = session.nodes(job.id, changed_after=self._sequence)
            waiting = session.waiting_approvals(job.id)
            fresh = [each for each in waiting if each.id not in self._announced and _is_ready(session, each)]
            self._announced |= {approval.id for approval in fresh}
            messages = [f"{job_text.question(session, each)}\n{_how_to_answer(each)}" for each in fresh]
            if self._keyboard:
                self._ask(next((each for each in waiting if self._may_answer(session, each)), None))
        self._sequence = job.sequence
        if job.stop and not self._stopping:
            self._stopping = True
            self._board.say("Canceling: nothing more starts, and running jobs are being stopped.")
        for message in messages:
            self._board.say(message)
        prompt = f'Approve "{self._asking.name}"? Type y or n, then Enter.' if self._asking else ""
        self._board.update(changed, {approval.id for approval in waiting}, prompt)

    def _may_answer(self, session: Session, approval: Job) -> bool:
        answered = [answer.username for answer in session.answers(approval.id)]
        return approval.id in self._announced and self._job.username not in answered

    def _ask(self, approval: Job | None) -> None:
        if self._keyboard and (approval and approval.id) != (self._asking and self._asking.id):
            self._keyboard.forget()  # What was typed before this question was shown cannot be its answer.
        self._asking = approval

    def _take_reply(self) -> None:
        if self._keyboard and self._asking and (reply := self._keyboard.line().strip().lower()) in REPLIES:
            try:
                self._scheduler.answer(self._asking, access.as_admin(self._job.username), REPLIES[reply])
            except Refused as refusal:
                self._board.say(str(refusal))


def _is_ready(session: Session, approval: Job) -> bool:
    """Nobody should be asked before the context is there to read."""
    has_template = session.get(approval.id, store.ORDER).node.approval.context_template is not None
    return not has_template or session.find(approval.id, store.CONTEXT) is not None


def _how_to_answer(approval: Job) -> str:
    which = f"{approval.parent_id} --node {shlex.quote(approval.node or '')}"
    return f"To answer: onward approve {which}, or onward deny {which}"
