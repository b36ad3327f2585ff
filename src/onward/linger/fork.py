"""One run, in a fork of the keeper that has taken over its caller's streams and environment."""

import contextlib
import fcntl
import marshal
import os
import signal
import socket
import traceback
from collections.abc import Callable
from typing import NoReturn

from onward import process
from onward.linger.client import ANSWER_SECONDS, COLD, ENDED, STARTED, UNEXPECTED
from onward.transport.parking import Lot

type Play = Callable[[list[str], Lot], int]


def run(connection: socket.socket, folder: str, play: Play, lot: Lot, keeper: socket.socket) -> NoReturn:
    try:
        from onward.upstream import warming

        connection.sendall(b".")
        streams = socket.recv_fds(connection, 1, 3)[1]
        with connection.makefile("rb") as file:
            arguments, environment, is_foreground, has_terminal = marshal.load(file)
        os.setpgid(0, 0)
        os.chdir(folder)
        os.environ.clear()
        os.environ.update(environment)
        _take_streams(streams)
        warming.take_over(is_foreground)
        _die_with(connection)
        connection.sendall(b"%s %d\n" % (STARTED, os.getpid()))
        if warming.may_prompt(arguments, has_terminal):
            reply = COLD
        else:
            reply = b"%s %d" % (ENDED, _exit_code(lambda: play(arguments, lot)))
        with contextlib.suppress(OSError):
            keeper.settimeout(ANSWER_SECONDS)
            lot.send(keeper)
        os.closerange(0, 3)  # Whoever reads the output need not wait for this process to free its memory.
        connection.sendall(reply + b"\n")
    finally:
        os._exit(0)


def _take_streams(streams: list[int]) -> None:
    for number, fd in enumerate(streams):
        os.dup2(fd, number)
        os.close(fd)
    process.reopen_streams()


def _die_with(connection: socket.socket) -> None:
    """To kill the command is to kill the run."""

    def check(*_: object) -> None:
        with contextlib.suppress(BlockingIOError):
            with contextlib.suppress(ConnectionError):
                connection.recv(1, socket.MSG_DONTWAIT)
            os.kill(os.getpid(), signal.SIGKILL)

    signal.signal(signal.SIGIO, check)
    fcntl.fcntl(connection, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(connection, fcntl.F_SETFL, fcntl.fcntl(connection, fcntl.F_GETFL) | os.O_ASYNC)


def _exit_code(play: Callable[[], int]) -> int:
    try:
        return play()
    except Exception:
        traceback.print_exc()
        return UNEXPECTED
    finally:
        process.wind_up()
