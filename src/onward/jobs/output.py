"""A job's output on its way into the store, and out of it again."""

import json
import re
from collections.abc import Collection, Iterator

from onward.jobs import home, store
from onward.jobs.model import Job
from onward.jobs.store import Session, Store
from onward.workflow import limits, variables

CHUNK_BYTES = 1 << 20
_COLOUR = re.compile(rb"\x1b\[[0-9;]*m")


def uncoloured(chunk: bytes) -> bytes:
    return _COLOUR.sub(b"", chunk)


def masked(chunk: bytes, secrets: Collection[str]) -> bytes:
    """The engine masks what it prints. This also covers git, runners and whatever bypasses the engine."""
    in_json = {json.dumps(secret, ensure_ascii=escapes)[1:-1] for secret in secrets for escapes in (True, False)}
    spellings = {*secrets, *in_json}
    for spelling in sorted(spellings, key=len, reverse=True):
        if len(spelling) >= variables.SHORTEST_MASKED_PART:
            chunk = chunk.replace(spelling.encode(errors="replace"), variables.MASK.encode())
    return chunk


def add(session: Session, job: Job, chunk: bytes) -> None:
    session.add_output(job.id, masked(chunk, session.find(job.root_id, store.SECRETS) or ()))


def unstored(job: Job, name: int | str) -> int:
    """Return how many bytes a job's process has written that the store does not have yet."""
    try:
        return max(0, home.spool(name, "out").stat().st_size - job.spooled)
    except FileNotFoundError:
        return 0


def copy_spool(session: Session, job: Job, name: int | str, *, to_the_end: bool) -> Job:
    """Store the lines that a job's process has written since the last call. A cut line could hide a secret."""
    if not (size := unstored(job, name)):
        return job
    spooled, end = job.spooled, job.spooled + size
    with home.spool(name, "out").open("rb") as file:
        while spooled < min(end, limits.OUTPUT_BYTES):
            file.seek(spooled)
            chunk = file.read(CHUNK_BYTES)
            lines = chunk[: chunk.rfind(b"\n") + 1]
            if not lines and len(chunk) < CHUNK_BYTES and not (chunk and to_the_end):
                break
            add(session, job, lines or (chunk if len(chunk) == CHUNK_BYTES else chunk + b"\n"))
            spooled += len(lines or chunk)
            if spooled >= limits.OUTPUT_BYTES:
                session.say(job.id, f"\nOutput past {limits.OUTPUT_BYTES // limits.MEBIBYTE} MiB is not kept.")
            if not to_the_end:
                break
    return session.update(job, spooled=max(spooled, end) if spooled >= limits.OUTPUT_BYTES else spooled)


def chunks(jobs: Store, job: int, after: int) -> Iterator[bytes]:
    """Yield the stored chunks that follow the first `after`."""
    while True:
        with jobs.reading() as session:
            found = session.output(job, after)
        if not found:
            return
        yield from found
        after += len(found)
