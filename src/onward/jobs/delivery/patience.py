"""Waits out an outage of the store, so that it costs a running job neither its start nor its result."""

import asyncio
import logging
import time
from collections.abc import Callable

from onward.workflow.problems import Unavailable

RETRY_SECONDS = 0.5
REMINDER_SECONDS = 30

log = logging.getLogger(__name__)
_reminded = -float("inf")


async def patiently[*Arguments, T](
    operation: Callable[[*Arguments], T], *arguments: *Arguments, in_thread: bool = False
) -> T:
    """The operation must be safe to repeat, since a commit can succeed while its reply is lost."""
    while True:
        try:
            return await asyncio.to_thread(lambda: operation(*arguments)) if in_thread else operation(*arguments)
        except Unavailable as reason:
            _remind(reason)
            await asyncio.sleep(RETRY_SECONDS)


def _remind(reason: Unavailable) -> None:
    global _reminded
    if time.monotonic() - _reminded > REMINDER_SECONDS:
        _reminded = time.monotonic()
        log.warning("Waiting, since Onward %s", reason)
