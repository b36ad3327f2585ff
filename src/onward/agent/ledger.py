"""A folder of debts. The agent keeps one on each host, and the controller one in ONWARD_HOME.

Each debt is a file named `RUN.HOST.HANDLER.TASK.ID`. It holds JSON lines: the record, then amendments to it.
The name alone says which handler is owed, so a file that was cut off still counts. A run holds `RUN.lock`
while it lives, and takes over a dead run's debt by renaming the file, which only one run can do.
"""

from __future__ import annotations

import contextlib
import fcntl
import json
import os
import re
from typing import Any

from .machine import boot_id, machine_id, own_home, own_name
from .wire import MAX_HEADER

ROOT_FOLDER = "/var/lib/onward"
NAME = re.compile(r"\w+(\.\w+){4}", re.ASCII)
MAX_FILE = 4 * 1024 * 1024

Record = dict[str, Any]
Operation = list[Any]  # ["create", name, record], ["amend", name, fields], ["rename", old, new], ["remove", name]


def host_folder() -> str:
    if os.geteuid() == 0:
        return ROOT_FOLDER
    state = os.environ.get("XDG_STATE_HOME", "")
    return os.path.join(state if os.path.isabs(state) else os.path.join(own_home(), ".local/state"), "onward/owed")


def names_in(folder: str) -> list[str]:
    try:
        return sorted(name for name in os.listdir(folder) if NAME.fullmatch(name))
    except OSError:
        return []


def parse(content: bytes) -> tuple[Record, bool]:
    """Return the record with its amendments applied, and whether every line was whole."""
    record: Record = {}
    is_whole = content.endswith(b"\n")
    for line in filter(None, content.split(b"\n")):
        try:
            fields = json.loads(line)
        except (ValueError, RecursionError):
            fields = None
        if isinstance(fields, dict):
            record.update((name, value) for name, value in fields.items() if _is_flat(value))
        else:
            is_whole = False
    return record, is_whole


def _is_flat(value: object) -> bool:
    return not any(isinstance(each, (list, dict)) for each in (value if isinstance(value, list) else [value]))


class Ledger:
    def __init__(self, folder: str, run: str, durable: bool = True) -> None:
        self.folder = folder
        self.lock_fd: int | None = None
        self._run = run
        self._durable = durable
        self._made: list[str] = []

    def resume(self) -> None:
        """Take the run's lock again, if an earlier agent of this run left debts here."""
        if any(name.startswith(f"{self._run}.") for name in names_in(self.folder)):
            with contextlib.suppress(OSError):
                self._lock()

    def read(self) -> list[Record]:
        """Return each debt's file `name`, its `record`, whether it is `whole`, and whether another run is `live`."""
        entries = []
        live: dict[str, bool] = {self._run: False}
        for name in names_in(self.folder):
            run = name.partition(".")[0]
            if run not in live:
                live[run] = self._is_live(run)
            try:
                with open(self._path(name), "rb") as file:
                    record, is_whole = parse(file.read(MAX_FILE))
            except FileNotFoundError:
                continue
            except OSError:
                record, is_whole = {}, False
            entries.append({"name": name, "record": record, "whole": is_whole, "live": live[run]})
        return entries

    def apply(self, operations: list[Operation]) -> list[str | None]:
        """Return, for each operation, None or why it failed: "gone" if the debt is no longer there."""
        failures: list[str | None] = []
        for kind, name, *rest in operations:
            try:
                getattr(self, f"_{kind}")(name, *rest)
                failures.append(None)
            except OSError as error:
                is_gone = isinstance(error, FileNotFoundError) and kind != "create"
                failures.append("gone" if is_gone else f"{self.folder}: {error.strerror or error}")
        if self._durable and any(kind != "amend" for kind, *_ in operations):
            with contextlib.suppress(OSError):
                _sync_folder(self.folder)
        return failures

    def close(self) -> None:
        """Give up the lock. An empty ledger leaves nothing behind."""
        if self.lock_fd is not None:
            os.close(self.lock_fd)
            self.lock_fd = None
        with contextlib.suppress(OSError):
            for name in os.listdir(self.folder):
                if name.endswith(".lock"):
                    self._is_live(name.removesuffix(".lock"))
            os.rmdir(self.folder)
            for folder in reversed(self._made):
                if folder != self.folder:
                    os.rmdir(folder)

    def _path(self, name: str) -> str:
        return os.path.join(self.folder, name)

    def _make_folder(self, folder: str) -> None:
        if not os.path.isdir(folder):
            parent = os.path.dirname(folder)
            self._make_folder(parent)
            if parent == own_home() and not os.listdir(parent):
                raise OSError("the home folder is empty, and a task may need it to stay so")
            with contextlib.suppress(FileExistsError):
                os.mkdir(folder, 0o700)
                self._made.append(folder)
                if folder == ROOT_FOLDER:
                    os.chmod(folder, 0o755)  # Any login can then tell from the names whether it needs sudo.
                if self._durable:
                    _sync_folder(parent)

    def _lock(self) -> None:
        path = self._path(f"{self._run}.lock")
        for _ in range(100):  # Another run may remove the file or the folder between any two of these calls.
            if self.lock_fd is not None and os.fstat(self.lock_fd).st_nlink:
                return
            self._make_folder(self.folder)
            with contextlib.suppress(FileNotFoundError):
                fd = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
                if self.lock_fd is not None:
                    os.close(self.lock_fd)
                self.lock_fd = fd
                fcntl.flock(fd, fcntl.LOCK_SH)  # Shared, since one run may have several agents here.
        raise OSError("it keeps disappearing")

    def _is_live(self, run: str) -> bool:
        """Return whether the run holds its lock, and remove the file if it does not."""
        path = self._path(f"{run}.lock")
        try:
            with open(path, "rb") as file:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                os.unlink(path)
        except BlockingIOError:
            return True
        except OSError:
            pass
        return False

    def _write(self, name: str, flags: int, line: bytes) -> None:
        with open(os.open(self._path(name), os.O_WRONLY | flags, 0o600), "wb") as file:
            file.write(line)
            file.flush()
            if self._durable:
                os.fsync(file.fileno())

    def _create(self, name: str, record: Record) -> None:
        self._lock()
        try:
            self._write(name, os.O_CREAT | os.O_TRUNC, json.dumps(record).encode() + b"\n")
        except OSError:
            with contextlib.suppress(OSError):
                os.unlink(self._path(name))
            raise

    def _amend(self, name: str, fields: Record) -> None:
        # It starts a line of its own, in case the last one was cut off.
        self._write(name, os.O_APPEND, b"\n" + json.dumps(fields).encode() + b"\n")

    def _rename(self, name: str, new_name: str) -> None:
        self._lock()
        os.rename(self._path(name), self._path(new_name))

    def _remove(self, name: str) -> None:
        os.unlink(self._path(name))


def _sync_folder(folder: str) -> None:
    fd = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(fd)
    finally:
        os.close(fd)


def _within_limit(entries: list[Record]) -> list[Record]:
    """An answer that is too large would cost the host its link in every run. A name alone still counts as a debt."""
    room = MAX_HEADER // 2
    for entry in entries:
        if (size := len(json.dumps(entry["record"]))) > room:
            entry.update(record={}, whole=False)
        else:
            room -= size
    return entries


def serve(ledger: Ledger, request: Record) -> Record:
    """Answer the ledger part of a controller's request."""
    stamp = {"machine": machine_id(), "boot": boot_id()}
    for kind, _, *rest in request["operations"]:
        if kind == "create":
            rest[0].update(stamp)
    answer: Record = {"user": own_name(), **stamp, "failures": ledger.apply(request["operations"])}
    if request["read"]:
        answer["entries"] = _within_limit(ledger.read())
        answer["root_names"] = names_in(ROOT_FOLDER) if os.geteuid() else []
    return answer
