"""The clone in which a repository's files are edited. Jobs see an edit only once it is pushed."""

import hashlib
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from onward.jobs import home
from onward.jobs.sources import git
from onward.jobs.sources.repositories import Mirror
from onward.workflow.model import Repository
from onward.workflow.problems import Conflict, Refused


class WorkingCopy:
    def __init__(self, repository: Repository, mirror: Mirror) -> None:
        self._repository, self._mirror = repository, mirror
        self.folder = mirror.path.with_name(f"edits-{hashlib.sha256(repository.name.encode()).hexdigest()[:16]}")

    @contextmanager
    def opened(self) -> Iterator[None]:
        """Hold the copy, at the last fetched commit unless that would overwrite an edit."""
        commit = self._mirror.commit(self._repository.branch, fetch=False)
        with home.locked(self.folder.with_suffix(".lock")):
            if not self.folder.exists():
                shutil.rmtree(draft := self.folder.with_suffix(".draft"), ignore_errors=True)
                git.run(
                    draft.parent, "clone", "--quiet", "--shared", "--no-checkout", self._mirror.path.name, draft.name
                )
                git.run(draft, "checkout", "--quiet", "--detach", commit)
                draft.rename(self.folder)
            with suppress(Conflict):
                self._move_to(commit)
            yield

    def known_commit(self) -> str | None:
        return self._mirror.known_commit(self._repository.branch)

    def pull(self) -> str:
        return self._mirror.commit(self._repository.branch, fetch=True)

    def changes(self) -> list[str]:
        if not self.folder.exists():
            return []
        status = git.run(self.folder, "--no-optional-locks", "status", "--porcelain", "-z", "--no-renames", "-uall")
        return [entry[3:] for entry in status.split("\0") if entry]

    def discard(self) -> None:
        with self.opened():
            git.run(self.folder, "reset", "--quiet", "--hard")
            git.run(self.folder, "clean", "--quiet", "-fd")

    def push(self, message: str, author: str) -> str:
        """Commit every edit on top of the branch and push it. If that fails, the edits stay as they were."""
        with self.opened():
            if not self.changes():
                raise Conflict(f'"{self._repository.name}" has no edits to push')
            branch = self._branch()
            self._move_to(base := self._mirror.commit(self._repository.branch, fetch=True))
            email = author if "@" in author else f"{author}@onward.invalid"
            identity = {
                f"GIT_{who}_{key}": value
                for who in ("AUTHOR", "COMMITTER")
                for key, value in [("NAME", author), ("EMAIL", email)]
            }
            try:
                git.run(self.folder, "add", "--all")
                git.run(self.folder, "commit", "--quiet", f"--message={message}", variables=identity)
                commit = git.run(self.folder, "rev-parse", "HEAD").strip()
                self._mirror.origin.run(self.folder, "push", "--quiet", git.REMOTE, f"HEAD:{branch}")
            except Refused as failure:
                git.run(self.folder, "reset", "--quiet", base)
                raise Refused(f'cannot push to "{self._repository.name}": {failure}') from None
            self._mirror.commit(self._repository.branch, fetch=True)
            return commit

    def _branch(self) -> str:
        wanted = f"refs/heads/{self._repository.branch}" if self._repository.branch else "HEAD"
        listed = self._mirror.origin.run(self.folder, "ls-remote", "--symref", git.REMOTE, wanted)
        if not (found := re.search(r"refs/heads/\S+", listed)):
            raise Refused(f'cannot push to "{self._repository.name}": it follows no branch')
        return found[0]

    def _move_to(self, commit: str) -> None:
        try:
            git.run(self.folder, "checkout", "--quiet", "--detach", commit)
        except Refused as failure:
            raise Conflict(f"an edited file has also changed in the repository. Discard the edits: {failure}") from None
