"""Makes a plain `onward playbook` run a job without importing the store, which would slow every run down.

The run leaves a record and its output in the spool folder. The next command that opens the store adopts them.
"""

import getpass
import io
import json
import os
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, redirect_stderr, redirect_stdout, suppress
from itertools import pairwise
from typing import Any, NamedTuple, TextIO, cast

from onward.jobs import home

INTERRUPTED = 99
"""ansible-playbook's exit code after a signal."""
# Somebody who only ever runs playbooks never opens the store, so the spool has to bound itself.
RUNS_KEPT = 200
HEAD_BYTES = 4 << 20
TAIL_BYTES = 1 << 20
_RUNS_NOTHING = frozenset("-h --help --version --syntax-check --list-hosts --list-tasks --list-tags".split())
_TAKES_A_FILE = frozenset("-i --inventory --inventory-file".split())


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


def name_of(arguments: Sequence[str]) -> str:
    """Name a run after its playbooks. No other argument is kept, since one could hold a password."""
    words = [word for before, word in pairwise(["", *arguments]) if before not in _TAKES_A_FILE]
    playbooks = [word for word in words if word.endswith((".yml", ".yaml")) and word[0] not in "-@" and "=" not in word]
    return " ".join(playbooks) or "playbook"


def record(arguments: Sequence[str], play: Callable[[str], int]) -> int:
    """Call `play`, with the name of the job's owner, and return its exit code. Its output is what goes through
    sys.stdout and sys.stderr. A run that cannot be recorded still runs.
    """
    if not arguments or _RUNS_NOTHING.intersection(arguments):
        return play(os.urandom(16).hex())
    with ExitStack() as stack:
        try:
            run = Run(stack.enter_context(home.ownership()), name_of(arguments), os.getcwd(), username(), time.time())
            _write(run)
            copy = _Copy(stack.enter_context(home.spool(run.owner, "out").open("ab", buffering=0)))
        except OSError as error:
            print(f"[WARNING]: This run will not show in `onward jobs`: {error}", file=sys.stderr)
            return play(os.urandom(16).hex())
        with redirect_stdout(_tee(sys.stdout, copy)), redirect_stderr(_tee(sys.stderr, copy)):
            exit_code = play(run.owner)
        with suppress(OSError):
            copy.finish()
            _write(run._replace(finished=time.time(), exit_code=exit_code))
            _drop_oldest()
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


def _drop_oldest() -> None:
    """Drop a quarter at a time, so that most runs pay only for listing the folder."""
    if sum(name.endswith(".run") for name in os.listdir(home.folder("spool"))) > RUNS_KEPT:
        for run in spooled_runs()[: -RUNS_KEPT * 3 // 4]:
            if not home.is_alive(run.owner):
                home.clear_spool(run.owner)


class _Copy:
    """Keeps the start of a run's output as it comes, and of a long one also the end, which holds the recap."""

    def __init__(self, file: io.FileIO) -> None:
        self._file = file
        self._size = 0
        self._tail = bytearray()
        self._left_out = 0

    def write(self, content: bytes) -> None:
        room = max(0, HEAD_BYTES - self._size)
        self._size += len(content)
        self._file.write(content[:room])
        self._tail += content[room:]
        if (excess := len(self._tail) - TAIL_BYTES) > 0:
            del self._tail[:excess]
            self._left_out += excess

    def finish(self) -> None:
        if self._left_out:
            self._file.write(f"\n[{self._left_out:,} bytes of output were not kept]\n".encode())
        self._file.write(self._tail)


def _tee(stream: TextIO, copy: _Copy) -> TextIO:
    class Tee:
        def write(self, text: str) -> int:
            with suppress(OSError, ValueError):
                copy.write(text.encode(errors="replace"))
            return stream.write(text)

        def __getattr__(self, name: str) -> Any:
            return getattr(stream, name)

    return cast(TextIO, Tee())
