"""Sends the output and prompts of a task that has its own process to the scheduler's."""

import io
import os
import sys
import textwrap
from collections.abc import Callable
from typing import Any

from ansible.utils.display import Display

display = Display()


class _Queue:
    def __init__(self, show: Callable[..., None]) -> None:
        self._show = show

    def send_display(self, method: str, *args: Any, **kwargs: Any) -> None:
        self._show(method, args, kwargs)


def detach(show: Callable[..., None], prompt: Callable[..., Any]) -> None:
    """Give up the standard streams. `show` and `prompt` must end in the functions below, in the parent."""
    display._final_q = _Queue(show)
    display.prompt_until = lambda *args, **kwargs: prompt(args, kwargs)
    null = os.open(os.devnull, os.O_RDWR)
    for fd in (0, 1, 2):
        os.dup2(null, fd)
    os.close(null)
    sys.stdin, sys.stdout, sys.stderr = io.StringIO(), io.StringIO(), io.StringIO()
    sys.stdin.close()


def warn_of_stray_output(host: str, task: Any) -> None:
    for name, stream in (("stdout", sys.stdout), ("stderr", sys.stderr)):
        if isinstance(stream, io.StringIO) and (text := stream.getvalue()):
            display.warning(
                f"WorkerProcess for [{host}/{task}] errantly sent data directly to {name} instead of using Display:\n"
                f"{textwrap.indent(text[:256], '    ')}\n"
            )


def show(method: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
    getattr(display, method)(*args, **kwargs)


def prompt(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    return display.prompt_until(*args, **kwargs)
