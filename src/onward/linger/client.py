"""The command's end of a warm run: hands over its streams, passes on signals, and waits for the exit code.

Every import here is paid for by every run.
"""

import _signal  # type: ignore[import-not-found]  # `signal` and `socket` spend 5 ms on enums.
import _socket
import marshal
import os
import sys

from onward.linger import caller

STARTED, COLD, ENDED = b"started", b"cold", b"ended"
ANSWER_SECONDS, LOAD_SECONDS = 5, 60  # A keeper that takes longer is frozen. A new one has to load first.
UNEXPECTED = 250  # ansible-playbook's exit code for a fault of its own.


class _NoKeeper(Exception):
    """Nothing was run."""


def run(arguments: list[str], keeper_code: str) -> int | None:
    """Return the run's exit code, or None if it has to start cold. `keeper_code` is Python that becomes a keeper."""
    if _names_a_descriptor(arguments) or not (path := caller.socket_path()):
        return None
    for is_new in (False, True):
        connection = _socket.socket(_socket.AF_UNIX)
        try:
            connection.settimeout(LOAD_SECONDS if is_new else ANSWER_SECONDS)
            _start_keeper(path, connection, keeper_code) if is_new else connection.connect(path)
            connection.recv(1)  # Until its fork has spoken, it gets neither the streams nor a request.
            connection.settimeout(None)
            return _run_in(connection, arguments)
        except (OSError, _NoKeeper):
            continue
        finally:
            connection.close()
    return None


def _names_a_descriptor(arguments: list[str]) -> bool:
    """`-e @<(...)` names a pipe that only this process has."""
    text = " ".join([*arguments, *os.environ.values()])
    return "/dev/fd/" in text or "/proc/self/" in text


def _start_keeper(path: str, connection: _socket.socket, code: str) -> None:
    import subprocess

    from onward.upstream import environment

    listener, unready = _socket.socket(_socket.AF_UNIX), f"{path}.{os.getpid()}"
    try:
        listener.bind(unready)
        listener.listen(64)
        connection.connect(unready)
        os.rename(unready, path)
        null = subprocess.DEVNULL
        keeper = subprocess.Popen(
            [sys.executable, "-P", "-c", code, path, str(listener.fileno())],
            stdin=null,
            stdout=null,
            stderr=null,
            env=environment.read_at_import() | {"ONWARD_LINGER": str(caller.seconds())},
            pass_fds=[listener.fileno()],
            start_new_session=True,
        )
        keeper.returncode = 0  # It outlives this process, so nobody waits for it.
    finally:
        listener.close()


def _run_in(connection: _socket.socket, arguments: list[str]) -> int | None:
    request = marshal.dumps((arguments, dict(os.environ), _is_foreground(), _has_terminal()))
    streams = b"".join(fd.to_bytes(4, sys.byteorder) for fd in (0, 1, 2))
    connection.sendmsg([b"."], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, streams)])
    connection.sendall(request)
    with open(connection.fileno(), "rb", closefd=False) as replies:
        word, _, pid = replies.readline().strip().partition(b" ")
        if word != STARTED:
            raise _NoKeeper
        with _Relay(int(pid)) as relay:
            try:
                word, _, code = replies.readline().strip().partition(b" ")
            except OSError:  # The run has begun, so nothing may start it again.
                word = b""
    if word == ENDED:
        return int(code)
    if relay.last:
        return 128 + relay.last
    if word == COLD:
        return None
    print("ERROR: The run's process ended without a result.", file=sys.stderr)
    return UNEXPECTED


class _Relay:
    """Passes Ctrl-C, Ctrl-Z and SIGTERM on to the run. Any other death of this process closes the socket."""

    def __init__(self, pid: int) -> None:
        self.last = 0
        self._pid = pid
        self._previous: dict[int, object] = {}

    def __enter__(self) -> "_Relay":
        handlers = {_signal.SIGINT: self._pass_on, _signal.SIGTERM: self._pass_on, _signal.SIGTSTP: self._suspend}
        self._previous = {number: _signal.signal(number, handler) for number, handler in handlers.items()}
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self._previous.items():
            _signal.signal(number, handler)

    def _pass_on(self, number: int, _: object) -> None:
        self.last = number
        self._send(number)

    def _suspend(self, *_: object) -> None:
        self._send(_signal.SIGSTOP)
        os.kill(os.getpid(), _signal.SIGSTOP)
        self._send(_signal.SIGCONT)

    def _send(self, number: int) -> None:
        try:  # noqa: SIM105
            os.kill(self._pid, number)
        except ProcessLookupError:
            pass


def _is_foreground() -> bool:
    try:
        return os.tcgetpgrp(0) == os.getpgrp()
    except OSError:
        return False


def _has_terminal() -> bool:
    try:
        os.close(os.open("/dev/tty", os.O_RDONLY))
    except OSError:
        return False
    return True
