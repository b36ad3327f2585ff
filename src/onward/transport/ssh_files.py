"""The files that decide where ssh connects to and as whom."""

import glob
import os
import re

CONFIGURATION = ("~/.ssh/config", "/etc/ssh/ssh_config")
MAX_FILES = 200
_INCLUDE = re.compile(r"^\s*include[\s=]+(.+)", re.IGNORECASE | re.MULTILINE)


def stamps(arguments: str) -> list[object]:
    """Return a value that changes with ssh's configuration, and with any file that these arguments name."""
    named = re.findall(r"(?:^|[\s=\"']|-[Fi])([^\s=\"'-][^\s=\"']*)", arguments)
    paths = [*CONFIGURATION, *(word for word in named if "known_hosts" not in word)]
    found: list[object] = []
    for path in paths:  # Includes join the list as they are found.
        try:
            if not os.path.isfile(path := os.path.expanduser(path)):
                continue
            with open(path, errors="replace") as file:
                status, text = os.fstat(file.fileno()), file.read(1024 * 1024)
        except (OSError, ValueError):
            continue
        found.append((path, status.st_ino, status.st_size, status.st_ctime_ns))
        if len(paths) < MAX_FILES:
            folder = "/etc/ssh" if path.startswith("/etc/ssh/") else os.path.expanduser("~/.ssh")
            patterns = (word.strip('"') for line in _INCLUDE.findall(text) for word in line.split())
            paths += [
                each for word in patterns for each in sorted(glob.glob(os.path.join(folder, os.path.expanduser(word))))
            ]
    return found
