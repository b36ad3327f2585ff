"""A URL has one mirror and each commit its own folder, so a pull never changes a running job's files."""

import hashlib
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from onward.jobs import home
from onward.jobs.secrets.credentials import Credential
from onward.jobs.sources import git
from onward.workflow.model import Repository
from onward.workflow.problems import Refused

DEFAULT_BRANCH = "refs/onward/HEAD"
# With the wildcard, a remote whose HEAD names no branch can still be fetched.
REFSPECS = ("+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*", f"+HEAD*:{DEFAULT_BRANCH}*")


def pin_key(repository: Repository, ref: str | None) -> str:
    """Return the key under which a job keeps the commit of a branch. No branch has a colon in its name."""
    return f"{repository.name}:{ref or 'HEAD'}"


def project_commit(project: Path) -> str | None:
    """Return the commit that the project folder is at, if it is in git."""
    try:
        return git.run(project, "rev-parse", "--verify", "--quiet", "HEAD").strip()
    except Refused:
        return None


class Mirror:
    def __init__(
        self,
        repository: Repository,
        project: Path,
        credential: Credential | None = None,
        say: Callable[[str], object] = lambda _: None,
    ) -> None:
        self._name, self._say = repository.name, say
        url = repository.url
        if ":" not in url.partition("/")[0]:
            url = os.path.normpath(project / os.path.expanduser(url))
        self.origin = git.Origin(url, credential)
        self._folder = home.folder("repositories") / hashlib.sha256(os.fsencode(url)).hexdigest()[:24]
        self.path = self._folder / "mirror.git"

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
            os.utime(self.folder_of(commit))  # Pruning goes by this.
            return commit

    def known_commit(self, ref: str | None) -> str | None:
        """Return the commit as of the last fetch."""
        return self._resolve(ref) if self.path.exists() else None

    @contextmanager
    def _turn(self) -> Iterator[None]:
        self._folder.mkdir(exist_ok=True)
        with home.locked(self._folder / "turn"):
            yield

    def _resolve(self, ref: str | None) -> str | None:
        name = DEFAULT_BRANCH if ref in (None, "HEAD") else ref
        try:
            return git.run(self.path, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}")[:-1]
        except Refused:
            return None

    def _fetch(self) -> None:
        for stale in [*self.path.glob("*.lock"), *self.path.glob("refs/**/*.lock")]:
            stale.unlink()  # It is our turn, so a killed git left this.
        git.run(self._folder, "init", "--quiet", "--bare", self.path.name)
        try:
            fetch = ("fetch", "--prune", "--no-auto-gc", "--no-write-fetch-head", git.REMOTE, *REFSPECS)
            self._say(self.origin.run(self.path, *fetch))
        except Refused as failure:
            raise Refused(f'cannot fetch "{self._name}": {failure}') from None

    def _check_out(self, commit: str) -> None:
        draft = self._folder / "draft"
        shutil.rmtree(draft, ignore_errors=True)
        git.run(self._folder, "clone", "--quiet", "--no-checkout", self.path.name, draft.name)
        git.run(draft, "checkout", "--quiet", "--detach", commit)
        draft.rename(self.folder_of(commit))
