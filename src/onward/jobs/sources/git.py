"""Runs git. URLs and logins travel in the environment, so that they are neither arguments nor left on disk."""

import os
import re
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

from onward.jobs.secrets import ssh_agent
from onward.jobs.secrets.credentials import Credential
from onward.workflow.problems import Refused

REMOTE = "onward"
NETWORK_SECONDS = 600
_LOCATING_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR")
_HELPER = """!f() { printf 'username=%s\\npassword=%s\\n' "$ONWARD_GIT_USER" "$ONWARD_GIT_PASSWORD"; }; f"""


def run(folder: Path, *arguments: str, variables: Mapping[str, str] | None = None) -> str:
    """Return git's output."""
    environment = {name: value for name, value in os.environ.items() if name not in _LOCATING_VARIABLES}
    environment["GIT_TERMINAL_PROMPT"] = "0"
    if folder.suffix == ".git":
        environment["GIT_DIR"] = str(folder)
    try:
        done = subprocess.run(
            ["git", *arguments],
            cwd=folder,
            env={**environment, **(variables or {})},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=NETWORK_SECONDS,
        )
    except (OSError, ValueError, subprocess.TimeoutExpired) as error:
        raise Refused(f"cannot run git: {error}") from None
    if done.returncode:
        raise Refused(done.stderr.strip() or done.stdout.strip())
    return done.stdout or done.stderr


@dataclass(frozen=True)
class Origin:
    url: str
    credential: Credential | None

    def run(self, folder: Path, *arguments: str) -> str:
        """Run git with this as `REMOTE`, and return its output without secrets."""
        fields = self.credential.fields if self.credential else {}
        options, variables = [f"--config-env=remote.{REMOTE}.url=ONWARD_ORIGIN"], {"ONWARD_ORIGIN": self.url}
        if password := fields.get("password") or fields.get("value"):
            # The empty helper comes first, so that none of the user's own stores the password.
            options += ["-c", "credential.helper=", "-c", f"credential.helper={_HELPER}"]
            variables |= {"ONWARD_GIT_USER": fields.get("username", "git"), "ONWARD_GIT_PASSWORD": password}
        try:
            with ssh_agent.holding(fields) as agent:
                return self.without_secrets(run(folder, *options, *arguments, variables=variables | agent))
        except Refused as failure:
            raise Refused(self.without_secrets(str(failure))) from None

    def without_secrets(self, text: str) -> str:
        text = re.sub(r"(?<=://)[^/\s]*@", "", text)
        secrets = self.credential.secrets if self.credential else set()
        if login := re.match(r"https?://(?:[^/:]*:)?([^/]+)@", self.url):
            secrets |= {login[1], unquote(login[1])}
        for secret in sorted(secrets, key=len, reverse=True):
            text = text.replace(secret, "********")
        return text
