"""Lends a private key to ssh without writing it to a file."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from onward.jobs.secrets import credentials
from onward.workflow.problems import Refused

# The agent lives until our end of its input closes, which happens however we end.
_KEEPER = 'ssh-agent -D -a "$0/agent" & exec >/dev/null; cat; kill $!; wait; rm -rf "$0"'


@contextmanager
def holding(fields: Mapping[str, str]) -> Iterator[dict[str, str]]:
    """Yield the environment in which ssh finds the key of a credential's fields, if they have one."""
    if "ssh_key" not in fields:
        yield {}
        return
    if not shutil.which("ssh-agent"):
        raise Refused("an SSH key needs ssh-agent. Install the OpenSSH client")
    folder = tempfile.mkdtemp(prefix="onward-")
    with subprocess.Popen(
        ["sh", "-c", _KEEPER, folder],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    ) as keeper:
        assert keeper.stdout
        keeper.stdout.readline()  # It names its socket once that is there.
        environment = {"SSH_AUTH_SOCK": f"{folder}/agent"}
        key = credentials.unlocked_key(fields)
        added = subprocess.run(["ssh-add", "-q", "-"], input=key, env=os.environ | environment, capture_output=True)
        if added.returncode:
            raise Refused(f"cannot use the SSH key: {added.stderr.decode(errors='replace').strip()}")
        yield environment
