"""What ansible-core reads as it is imported. Nothing here imports it."""

import importlib.util
import os
import re
import stat

# Of Python, the C library and OpenSSL.
_ALWAYS = re.compile(
    r"HOME|USER|LOGNAME|PATH|TMPDIR|TZ|TERM|LANG|LANGUAGE|(LC|LD|DYLD|XDG|SSL|OPENSSL|CRYPTOGRAPHY)_.*|PYTHON.*"
)
_REFERENCE = re.compile(rb"\$\{?(\w+)")


def configuration_files() -> list[str]:
    """Return every path that decides which `ansible.cfg` is read, and what it says."""
    named = os.path.expanduser(os.path.expandvars(os.environ.get("ANSIBLE_CONFIG", ".")))
    paths = [named, f"{named}/ansible.cfg", ".", "ansible.cfg", "~/.ansible.cfg", "/etc/ansible/ansible.cfg"]
    return [os.path.abspath(os.path.expanduser(path)) for path in paths]


def _content(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read()
    except OSError:
        return b""


def state_of(path: str) -> object:
    """Return a value that changes when the file's content or a folder's permissions do."""
    try:
        mode = os.stat(path).st_mode
    except OSError:
        return None
    return mode, hash(_content(path)) if stat.S_ISREG(mode) else None


def read_at_import() -> dict[str, str]:
    """Return the part of the environment that the core settings rest on. Tokens and passwords are not in it."""
    spec = importlib.util.find_spec("ansible")
    definitions = _content(os.path.join(os.path.dirname(spec.origin or "") if spec else "", "config/base.yml"))
    names = {
        "ANSIBLE_CONFIG",
        *(name.decode() for name in re.findall(rb"name: *[\"']?([A-Z_][A-Z_0-9]+)", definitions)),
    }
    texts = [_content(path) for path in configuration_files() if os.path.isfile(path)]
    texts += [os.fsencode(value) for name, value in os.environ.items() if name in names]
    names.update(name.decode() for text in texts for name in _REFERENCE.findall(text))
    return {name: value for name, value in os.environ.items() if name in names or _ALWAYS.fullmatch(name)}
