"""Starts and ends a fork, where the interpreter does not do it for us."""

import atexit
import contextlib
import gc
import io
import os
import sys
import threading

_ending: list[int] = []


def reap_later(*pids: int) -> None:
    """These forks are ending. Each takes milliseconds to free its memory, which nobody need wait for."""
    _ending[:] = filter(_is_unreaped, (*_ending, *pids))


def _is_unreaped(pid: int) -> bool:
    try:
        return not os.waitpid(pid, os.WNOHANG)[0]
    except ChildProcessError:  # It is the child of the process that this one was forked from.
        return False


def reopen_streams() -> None:
    """The descriptors lead somewhere new, perhaps to a terminal."""
    for fd, name in enumerate(("stdin", "stdout", "stderr")):
        old = getattr(sys, name)
        by_line = name == "stderr" or os.isatty(fd) or bool(os.environ.get("PYTHONUNBUFFERED"))
        new = open(fd, "w" if fd else "r", 1 if by_line else -1, old.encoding, old.errors, closefd=False)  # noqa: SIM115
        setattr(sys, name, new)
        setattr(sys, f"__{name}__", new)


def wind_up() -> None:
    """Do all that a normal exit does but free each object, which takes longer than a short run."""
    threading._shutdown()  # type: ignore[attr-defined]
    atexit._run_exitfuncs()
    written = (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom)
    for stream in (*(each for each in gc.get_objects() if type(each) in written), sys.stdout, sys.stderr):
        with contextlib.suppress(OSError, ValueError):
            stream.flush()  # A plugin may have left its report open.
