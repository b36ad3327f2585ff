"""The manual's pages, taken apart."""

import re
import textwrap
from dataclasses import dataclass
from itertools import batched
from pathlib import Path

ROOT = Path(__file__).parents[2]
FENCED = re.compile(r"^( *)```(\w*)\n(.*?)^\1```$", re.MULTILINE | re.DOTALL)


@dataclass(frozen=True)
class Page:
    path: Path

    def __str__(self):
        return self.path.name

    def blocks(self, *languages):
        found = FENCED.findall(self.path.read_text())
        return [textwrap.dedent(text) for _, language, text in found if language in languages]

    @property
    def prose(self):
        return FENCED.sub("", self.path.read_text())

    @property
    def commands(self):
        """Each line of a `sh` block that is no script, and each line behind a `$` in any other, without its comment.

        Each comes with the output that is shown under it.
        """
        found = []
        for _, language, text in FENCED.findall(self.path.read_text()):
            prompt = "" if language == "sh" and not text.startswith("#!") else r"\$ "
            _, *parts = re.split(rf"^ *{prompt}(\S.*?)(?: +# .*)?$", text.replace("\\\n", ""), flags=re.MULTILINE)
            found += [(command, shown.strip()) for command, shown in batched(parts, 2)]
        return found

    @property
    def code_spans(self):
        return [" ".join(span.split()) for span in re.findall(r"`([^`]+)`", self.prose)]

    @property
    def links(self):
        """The targets inside the project."""
        return [target for target in re.findall(r"]\(([^)\s]+)\)", self.prose) if "://" not in target]

    @property
    def anchors(self):
        headings = re.findall(r"^#+ (.*)", self.prose, re.MULTILINE)
        return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


PAGES = [Page(path) for path in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])]
