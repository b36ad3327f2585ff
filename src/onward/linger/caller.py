"""What a process inherits from whoever called it. Only callers that are alike in all of it share a keeper."""

import os
import stat
import sys
from _blake2 import blake2b  # hashlib would load OpenSSL, a tenth of a short run.

DEFAULT_SECONDS = 60.0
MAX_SECONDS = 86400.0
VOLATILE = frozenset({b"_", b"OLDPWD", b"SHLVL"})
NAMESPACES = ("mnt", "net", "pid", "user", "uts", "ipc")
PRIVILEGES = (b"Cap", b"NoNewPrivs", b"Seccomp", b"Cpus_allowed:")


def seconds() -> float:
    """Return ONWARD_LINGER, or raise ValueError."""
    text = os.environ.get("ONWARD_LINGER", "").strip()
    if not 0 <= (value := float(text or DEFAULT_SECONDS)) <= MAX_SECONDS:
        raise ValueError(text)
    return value


def socket_path() -> str | None:
    """Return where this caller's keeper listens, or None if there is no folder that is the user's alone."""
    parent = os.environ.get("XDG_RUNTIME_DIR") or os.environ.get("TMPDIR") or "/tmp"
    folder = os.path.join(os.path.abspath(parent) if len(parent) < 56 else "/tmp", f"onward-linger-{os.geteuid()}")
    try:
        if not os.path.lexists(folder):
            os.mkdir(folder, 0o700)
        status = os.lstat(folder)
        is_private = stat.S_ISDIR(status.st_mode) and status.st_uid == os.geteuid() and not status.st_mode & 0o077
        return (
            os.path.join(folder, blake2b(ascii(_traits()).encode(), digest_size=8).hexdigest()) if is_private else None
        )
    except OSError:
        return None


def _traits() -> list[object]:
    os.umask(umask := os.umask(0o077))
    places = [os.stat(path)[1:3] for path in ("/", ".")]
    user = (os.getuid(), os.geteuid(), os.getegid(), os.getgroups(), os.getpriority(os.PRIO_PROCESS, 0), umask)
    environment = sorted(item for item in os.environb.items() if item[0] not in VOLATILE)
    return [sys.executable, __file__, os.getcwd(), places, user, environment, _confinement()]


def _confinement() -> list[object]:
    """A run that was started inside a sandbox or a limit must stay inside it."""
    if not os.path.isdir("/proc/self/ns"):
        import resource

        return [resource.getrlimit(getattr(resource, name)) for name in dir(resource) if name.startswith("RLIMIT_")]
    privileges = [line for line in _read("status").splitlines() if line.startswith(PRIVILEGES)]
    namespaces = [os.stat(f"/proc/self/ns/{name}").st_ino for name in NAMESPACES]
    return [privileges, namespaces, *map(_read, ("limits", "cgroup", "attr/current"))]


def _read(name: str) -> bytes:
    try:
        with open(f"/proc/self/{name}", "rb", buffering=0) as file:
            return file.read()
    except OSError:
        return b""
