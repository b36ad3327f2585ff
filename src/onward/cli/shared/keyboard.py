"""Reads lines from the terminal without blocking, so that other branches run on while an approval is asked."""

import getpass
import os
import select
import sys
import termios
from collections.abc import Iterator
from contextlib import contextmanager, suppress

STDIN = 0
LOCAL_MODES = 3


def is_attended() -> bool:
    """Tell whether standard input is a terminal that we may read. Reading it from the background would stop us."""
    try:
        return os.tcgetpgrp(STDIN) == os.getpgrp()
    except OSError:
        return os.isatty(STDIN)


def read_secret(prompt: str) -> str:
    """Ask on the terminal without showing the answer, or else read all of standard input but its last line break."""
    return (
        getpass.getpass(f"{prompt}: ", sys.stderr)
        if is_attended()
        else sys.stdin.read().removesuffix("\n").removesuffix("\r")
    )


class Keyboard:
    def line(self) -> str:
        with suppress(OSError):
            if is_attended() and select.select([STDIN], [], [], 0)[0]:
                return os.read(STDIN, 4096).decode(errors="replace")
        return ""

    def forget(self) -> None:
        with suppress(termios.error):
            if is_attended():
                termios.tcflush(STDIN, termios.TCIFLUSH)


@contextmanager
def without_echo() -> Iterator[None]:
    """Keep typing from tearing a live table."""
    before, quiet = termios.tcgetattr(STDIN), termios.tcgetattr(STDIN)
    quiet[LOCAL_MODES] &= ~termios.ECHO
    termios.tcsetattr(STDIN, termios.TCSANOW, quiet)
    try:
        yield
    finally:
        with suppress(termios.error):
            if is_attended():
                termios.tcsetattr(STDIN, termios.TCSAFLUSH, before)
