"""A fork of the keeper that is made ahead of its run. Until then it holds nothing that the keeper does not."""

import contextlib
import ctypes
import os
import select
import socket
from collections.abc import Callable
from typing import NoReturn

from onward.transport.parking import Lot

MADV_POPULATE_WRITE = 23
STEP = 4 << 20


class Spare:
    """The keeper's handle on it. `run` gets the caller's connection; `lot` is empty now, and filled before that."""

    def __init__(self, lot: Lot, run: Callable[[socket.socket], NoReturn], not_for_it: list[socket.socket]) -> None:
        self._lot = lot
        self._callers, callers = socket.socketpair()
        self._agents, agents = socket.socketpair(type=socket.SOCK_DGRAM)
        self.pid = os.fork()
        for end in (callers, agents) if self.pid else (self._callers, self._agents, *not_for_it):
            end.close()
        if not self.pid:
            try:
                self._wait(callers, agents, run)
            finally:
                os._exit(0)

    def hand_over(self, connection: socket.socket) -> None:
        """If the spare has died the connection closes, and the caller starts another keeper."""
        with contextlib.suppress(OSError), self._callers, self._agents:
            socket.send_fds(self._callers, [b"%d" % len(self._lot)], [connection.fileno()])
            self._lot.send(self._agents)
        self._lot.close_all()

    def _wait(self, callers: socket.socket, agents: socket.socket, run: Callable[[socket.socket], NoReturn]) -> None:
        with callers, agents:
            with contextlib.suppress(OSError):
                _copy_memory(until=callers)
            count, (fd,), *_ = socket.recv_fds(callers, 16, 1)  # At the keeper's end, there is none.
            for _ in range(int(count)):
                self._lot.receive(agents)
        os.set_inheritable(fd, False)
        run(socket.socket(fileno=fd))


def _copy_memory(until: socket.socket) -> None:
    """Python writes to nearly every page that it reads, and each first write would cost the run a page fault."""
    advise = ctypes.CDLL(None).madvise
    with open("/proc/self/maps", "rb") as maps:
        private = [line.split()[0].split(b"-") for line in maps.readlines() if line.split()[1] == b"rw-p"]
    for start, end in ((int(first, 16), int(last, 16)) for first, last in private):
        for address in range(start, end, STEP):
            if select.select([until], [], [], 0)[0]:
                return
            advise(ctypes.c_size_t(address), ctypes.c_size_t(min(STEP, end - address)), MADV_POPULATE_WRITE)
