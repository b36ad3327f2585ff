"""Waits out an outage of the store, so that it costs a running job neither its start nor its result."""

import asyncio
from collections.abc import Callable

from onward.workflow.problems import Unavailable

RETRY_SECONDS = 0.5


async def patiently[*Arguments, T](
    operation: Callable[[*Arguments], T], *arguments: *Arguments, in_thread: bool = False
) -> T:
    """The operation must be safe to repeat, since a commit can succeed while its reply is lost."""
    while True:
        try:
            return await asyncio.to_thread(lambda: operation(*arguments)) if in_thread else operation(*arguments)
        except Unavailable:
            await asyncio.sleep(RETRY_SECONDS)
