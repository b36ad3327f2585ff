"""Git. A URL has one mirror and each commit its own folder, so a pull never changes a running job's files."""

import hashlib
import os
import re
import shutil
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import unquote

from onward.jobs import home
from onward.workflow.model import Repository
from onward.workflow.problems import Refused

DEFAULT_BRANCH = "refs/onward/HEAD"
# With the wildcard, a remote whose HEAD names no branch can still be fetched.
REFSPECS = ("+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*", f"+HEAD*:{DEFAULT_BRANCH}*")
_LOCATING_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR")


def pin_key(repository: Repository, ref: str | None) -> str:
    """Return the key under which a job keeps the commit of a branch. No branch has a colon in its name."""
    return f"{repository.name}:{ref or 'HEAD'}"


def project_commit(project: Path) -> str | None:
    """Return the commit that the project folder is at, if it is in git."""
    try:
        return _git(project, "rev-parse", "--verify", "--quiet", "HEAD").strip()
    except Refused:
        return None


class Mirror:
    def __init__(self, repository: Repository, project: Path, say: Callable[[str], object] = lambda _: None) -> None:
        self._name, self._say = repository.name, say
        self._url = repository.url
        if ":" not in self._url.partition("/")[0]:
            self._url = os.path.normpath(project / os.path.expanduser(self._url))
        self._folder = home.folder("repositories") / hashlib.sha256(os.fsencode(self._url)).hexdigest()[:24]
        self._mirror = self._folder / "mirror.git"

    def folder_of(self, commit: str) -> Path:
        return self._folder / commit

    def commit(self, ref: str | None, *, fetch: bool) -> str:
        """Return the commit of a branch, tag or commit, with its files ready in `folder_of`."""
        with self._turn():
            commit = None if fetch else self._resolve(ref)
            if commit is None:
                self._fetch()
                commit = self._resolve(ref)
            if commit is None:
                wanted = f'branch, tag or commit "{ref}"' if ref else "default branch. Name a branch"
                raise Refused(f'the repository "{self._name}" has no {wanted}')
            if not self.folder_of(commit).exists():
                self._check_out(commit)
            return commit

    @contextmanager
    def _turn(self) -> Iterator[None]:
        self._folder.mkdir(exist_ok=True)
        with home.locked(self._folder / "turn"):
            yield

    def _resolve(self, ref: str | None) -> str | None:
        name = DEFAULT_BRANCH if ref in (None, "HEAD") else ref
        try:
            return _git(self._mirror, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}")[:-1]
        except Refused:
            return None

    def _fetch(self) -> None:
        for stale in [*self._mirror.glob("*.lock"), *self._mirror.glob("refs/**/*.lock")]:
            stale.unlink()  # It is our turn, so a killed git left this.
        _git(self._folder, "init", "--quiet", "--bare", self._mirror.name)
        try:
            fetch = ("fetch", "--prune", "--no-auto-gc", "--no-write-fetch-head", "origin", *REFSPECS)
            self._say(self._without_secrets(_git(self._mirror, *fetch, origin=self._url)))
        except Refused as failure:
            raise Refused(f'cannot fetch "{self._name}": {self._without_secrets(str(failure))}') from None

    def _check_out(self, commit: str) -> None:
        draft = self._folder / "draft"
        shutil.rmtree(draft, ignore_errors=True)
        _git(self._folder, "clone", "--quiet", "--no-checkout", self._mirror.name, draft.name)
        _git(draft, "checkout", "--quiet", "--detach", commit)
        draft.rename(self.folder_of(commit))

    def _without_secrets(self, text: str) -> str:
        text = re.sub(r"(?<=://)[^/\s]*@", "", text)
        if login := re.match(r"https?://(?:[^/:]*:)?([^/]+)@", self._url):
            text = text.replace(login[1], "********").replace(unquote(login[1]), "********")
        return text


def _git(folder: Path, *arguments: str, origin: str | None = None) -> str:
    """Return git's output. The URL travels in the environment, so that it is neither an option nor left on disk."""
    environment = {name: value for name, value in os.environ.items() if name not in _LOCATING_VARIABLES}
    environment["GIT_TERMINAL_PROMPT"] = "0"
    if folder.suffix == ".git":
        environment["GIT_DIR"] = str(folder)
    options = ["--config-env=remote.origin.url=ONWARD_ORIGIN"] if origin else []
    try:
        done = subprocess.run(
            ["git", *options, *arguments],
            cwd=folder,
            env=environment | {"ONWARD_ORIGIN": origin or ""},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
        )
    except (OSError, ValueError) as error:
        raise Refused(f"cannot run git: {error}") from None
    if done.returncode:
        raise Refused(done.stderr.strip())
    return done.stdout or done.stderr
