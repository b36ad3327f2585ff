"""Which tasks `--tags` and `--skip-tags` select."""

from dataclasses import dataclass

SELECTORS = frozenset({"all", "tagged", "untagged"})
RESERVED = SELECTORS | {"always", "never"}
UNTAGGED = frozenset({"untagged"})


@dataclass(frozen=True)
class Selection:
    only: frozenset[str] = frozenset({"all"})
    skip: frozenset[str] = frozenset()

    def selects(self, tags: frozenset[str]) -> bool:
        tags = tags or UNTAGGED
        return self._wants(tags) and not self._drops(tags)

    def _wants(self, tags: frozenset[str]) -> bool:
        if "always" in tags or tags & self.only:
            return True
        return "never" not in tags and ("all" in self.only or ("tagged" in self.only and tags != UNTAGGED))

    def _drops(self, tags: frozenset[str]) -> bool:
        if "all" in self.skip:
            return "always" not in tags or "always" in self.skip
        return bool(tags & self.skip) or ("tagged" in self.skip and tags != UNTAGGED)
