"""Makes a plain `onward playbook` run a job without importing the store, which would slow every run down.

The run leaves a record and its output in the spool folder. The next command that opens the store adopts them.
"""

import getpass
import io
import json
import os
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack, redirect_stderr, redirect_stdout, suppress
from typing import Any, NamedTuple, TextIO, cast

from onward.jobs import home

INTERRUPTED = 99
"""ansible-playbook's exit code after a signal."""


class Run(NamedTuple):
    owner: str
    name: str
    project: str
    username: str
    started: float
    finished: float | None = None
    exit_code: int | None = None


def username() -> str:
    try:
        return getpass.getuser()
    except (OSError, KeyError):
        return str(os.getuid())


def record(name: str, play: Callable[[], int]) -> int:
    """Call `play` as a job of this name and return its exit code. Its output is what goes through sys.stdout and
    sys.stderr. A run that cannot be recorded still runs.
    """
    with ExitStack() as stack:
        try:
            run = Run(stack.enter_context(home.ownership()), name, os.getcwd(), username(), time.time())
            copy = stack.enter_context(home.spool(run.owner, "out").open("ab", buffering=0))
            _write(run)
        except OSError as error:
            print(f"[WARNING]: This run will not show in `onward jobs`: {error}", file=sys.stderr)
            return play()
        with redirect_stdout(_tee(sys.stdout, copy)), redirect_stderr(_tee(sys.stderr, copy)):
            exit_code = play()
        with suppress(OSError):
            _write(run._replace(finished=time.time(), exit_code=exit_code))
        return exit_code


def spooled_runs() -> list[Run]:
    runs = filter(None, (read(path.stem) for path in home.folder("spool").glob("*.run")))
    return sorted(runs, key=lambda run: run.started)


def read(owner: str) -> Run | None:
    try:
        return Run(**json.loads(home.spool(owner, "run").read_bytes()))
    except (FileNotFoundError, ValueError):
        return None


def _write(run: Run) -> None:
    home.write_atomically(home.spool(run.owner, "run"), json.dumps(run._asdict()).encode())


def _tee(stream: TextIO, copy: io.FileIO) -> TextIO:
    class Tee:
        def write(self, text: str) -> int:
            with suppress(OSError, ValueError):
                copy.write(text.encode(errors="replace"))
            return stream.write(text)

        def __getattr__(self, name: str) -> Any:
            return getattr(stream, name)

    return cast(TextIO, Tee())
