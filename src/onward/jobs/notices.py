"""Webhook calls. One is stored with the change that it tells of, and dropped only once it has arrived."""

import asyncio
import hashlib
import hmac
import json
import logging
import time
import uuid
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa
from msgspec import Struct

from onward.jobs import audit, store
from onward.jobs.model import Job
from onward.jobs.secrets.keyring import Keyring
from onward.jobs.store import Session, Store
from onward.jobs.tables import jobs, notices
from onward.workflow.model import Webhook
from onward.workflow.problems import Refused, Unavailable

APPROVAL = "approval"
CALL_SECONDS = 10
WAITS = (1, 5, 30, 120, 600, 3600, 3600, 14400)
"""The seconds before each further attempt."""
CALLS_AT_ONCE = 8

log = logging.getLogger(__name__)


class Notice(Struct, frozen=True):
    webhook: Webhook
    body: dict[str, Any]


def announce(session: Session, job: Job, event: str, description: str = "") -> None:
    """Tell of a root job's end, or of an approval that waits. The body holds no variable and no artifact."""
    tree = session.get(job.root_id, store.TREE)
    for webhook in tree.library.webhooks.values():
        root = session.job(job.root_id)
        if event not in webhook.events or (webhook.workflows and root.name not in webhook.workflows):
            continue
        news = f'waits for the approval "{job.name}"' if event == APPROVAL else f"ended {event}"
        url = f"{tree.url}/jobs/{root.id}" if tree.url else None
        text = f'Workflow job {root.id} "{root.name}" {news}. {url or ""}'.strip()
        body = {
            "id": str(uuid.uuid4()),
            "event": event,
            "time": datetime.now(UTC).isoformat(timespec="seconds"),
            "text": text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;"),  # As chat services want it.
            "job": {"id": root.id, "name": root.name, "status": root.status, "user": root.username, "url": url},
            "explanation": job.explanation,
        }
        if event == APPROVAL:
            body["approval"] = {"id": job.id, "node": job.node, "name": job.name, "description": description}
        sealed = session.seal.close(Notice(webhook, body))
        session.execute(notices.insert(), {"job_id": root.id, "sealed": sealed, "due": time.time()})


async def deliver_due(jobs_store: Store, owner: str | None = None) -> None:
    """Make the calls that are due: all of them, or those of one owner's jobs."""
    query = sa.select(notices).where(notices.c.due <= time.time()).order_by(notices.c.id).limit(CALLS_AT_ONCE)
    if owner:
        query = query.join(jobs).where(jobs.c.owner == owner)
    with jobs_store.reading() as session:
        due = session.execute(query).all()
    await asyncio.gather(*(_attempt(jobs_store, row) for row in due))


async def deliver_all(jobs_store: Store, owner: str) -> None:
    """Give an owner's calls a last attempt, as its command ends. A server goes on with those that fail."""
    owned = sa.select(jobs.c.id).where(jobs.c.owner == owner)
    with jobs_store.reading() as session:
        left = session.execute(sa.select(notices).where(notices.c.job_id.in_(owned)).order_by(notices.c.id)).all()
    await asyncio.gather(*(_attempt(jobs_store, row) for row in left))


async def _attempt(jobs_store: Store, row: Any) -> None:
    this = notices.c.id == row.id
    with jobs_store.writing() as session:
        taken = notices.update().where(this, notices.c.attempts == row.attempts)
        if not session.execute(taken, {"attempts": row.attempts + 1, "due": time.time() + 2 * CALL_SECONDS}).rowcount:
            return  # Another process was quicker.
    notice = jobs_store.seal.open(row.sealed, Notice)
    failure = await _call(notice, Keyring(jobs_store))
    with jobs_store.writing() as session:
        if failure and row.attempts < len(WAITS):
            session.execute(notices.update().where(this), {"due": time.time() + WAITS[row.attempts]})
        else:
            session.execute(notices.delete().where(this))
            if failure:
                audit.record(session, "onward", "webhook.abandon", notice.webhook.name, failure, row.job_id)
    if failure:
        log.warning('The webhook "%s" for job %d failed: %s', notice.webhook.name, row.job_id, failure)


async def _call(notice: Notice, keyring: Keyring) -> str | None:
    """Return what went wrong, in words that never hold the URL."""
    import httpx

    webhook, body = notice.webhook, json.dumps(notice.body).encode()
    headers = {"Content-Type": "application/json", "X-Onward-Delivery": notice.body["id"]}
    try:
        url = webhook.url or keyring.secret(webhook.url_credential or "")
        if webhook.credential:
            signature = hmac.new(keyring.secret(webhook.credential).encode(), body, hashlib.sha256)
            headers["X-Onward-Signature"] = f"sha256={signature.hexdigest()}"
        async with (
            asyncio.timeout(CALL_SECONDS),
            httpx.AsyncClient(timeout=None) as client,
            client.stream("POST", url, content=body, headers=headers) as reply,
        ):
            return None if reply.is_success else f"the receiver answered {reply.status_code}"
    except Unavailable:
        raise
    except Refused as reason:
        return str(reason)
    except (httpx.HTTPError, httpx.InvalidURL, TimeoutError, UnicodeError) as error:
        return f"the receiver could not be reached ({type(error).__name__})"
