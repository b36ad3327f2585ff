"""A socket or terminal that fibers can write to without blocking each other."""

import os
from collections.abc import Callable

from onward import fibers

BACKLOG = 2 * 1024 * 1024


class Stream:
    """Owns a descriptor. Input goes to `receiver`, and so does one empty string when it ends."""

    def __init__(self, fd: int, receiver: Callable[[bytes], None]) -> None:
        self.receiver = receiver
        self.closed = False
        self._fd = fd
        self._unsent = bytearray()
        self._drained: fibers.Future[None] = fibers.Future()
        os.set_blocking(fd, False)
        fibers.watch(fd, fibers.READ, self.poll)

    def poll(self) -> bool:
        """Pass on the input that has arrived, and return whether there was any."""
        if self.closed:
            return False
        try:
            data = os.read(self._fd, 4 * 65536)
        except BlockingIOError:
            return False
        except OSError:
            data = b""
        if not data:
            self.close()
        self.receiver(data)
        return bool(data)

    def write(self, data: bytes) -> None:
        """Queue the bytes. If the other end is gone they are dropped, and the receiver learns of the end."""
        if self.closed:
            return
        was_idle = not self._unsent
        self._unsent += data
        if was_idle:
            self._flush()
            if self._unsent:
                fibers.watch(self._fd, fibers.WRITE, self._on_writable)

    @property
    def is_backed_up(self) -> bool:
        return bool(self._unsent)

    def drain(self) -> None:
        """Wait while much is queued."""
        while len(self._unsent) > BACKLOG:
            self._drained.wait()

    def _flush(self) -> None:
        try:
            del self._unsent[: os.write(self._fd, self._unsent)]
        except BlockingIOError:
            pass
        except OSError:
            self._unsent.clear()

    def _on_writable(self) -> None:
        self._flush()
        if not self._unsent:
            fibers.unwatch(self._fd, fibers.WRITE)
            self._drained.set(None)
            self._drained = fibers.Future()

    def detach(self) -> int:
        """Give up the descriptor, and leave it open."""
        self.closed = True
        fibers.unwatch(self._fd)
        return self._fd

    def close(self) -> None:
        if not self.closed:
            self.closed = True
            self._unsent.clear()
            self._drained.set(None)
            fibers.unwatch(self._fd)
            os.close(self._fd)
