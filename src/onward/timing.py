"""Where a run's time goes, for `--profile`.

Each moment belongs to the task that started last. The controller has it unless it is idle while a request is
out. Of such waiting, the hosts have as much as the busiest one reports, and the network has the rest.
"""

import time
from collections import Counter
from dataclasses import dataclass, field

SHOWN = 20
START = "(start: arguments, inventory, playbook)"


@dataclass
class Span:
    label: str
    wall: float = 0.0
    waited: float = 0.0
    worked: Counter[int] = field(default_factory=Counter)  # Microseconds, by agent.

    @property
    def shares(self) -> tuple[float, float, float]:
        """The seconds of the controller, the network and the hosts."""
        hosts = min(self.waited, max(self.worked.values(), default=0) / 1e6)
        return self.wall - self.waited, self.waited - hosts, hosts


class Clock:
    def __init__(self) -> None:
        self.restart()

    def restart(self) -> None:
        self.requests_out = 0
        self.idle = 0.0
        self.agents: Counter[str] = Counter()  # How many were "started" and "reused".
        self.span = Span(START)
        self._spans: dict[object, Span] = {START: self.span}
        self._since = time.monotonic()

    def waited(self, seconds: float) -> None:
        self.idle += seconds
        self.span.waited += seconds

    def switch(self, key: object, label: str) -> None:
        now = time.monotonic()
        self.span.wall += now - self._since
        self._since = now
        self.span = self._spans.setdefault(key, Span(label))

    def report(self, is_warm: bool) -> str:
        self.switch(START, START)
        spans = sorted(self._spans.values(), key=lambda span: -span.wall)
        rows = [_row([span], span.label) for span in spans[:SHOWN]]
        if rest := spans[SHOWN:]:
            rows.append(_row(rest, f"({len(rest)} more tasks)"))
        agents = f"{self.agents['started']} agents started, {self.agents['reused']} reused"
        heading = f"{'seconds':>9} {'controller':>10} {'network':>9} {'hosts':>9}  task"
        return "\n".join(
            [f"Profile: {'warm' if is_warm else 'cold'} start, {agents}", heading, *rows, _row(spans, "all")]
        )


def _row(spans: list[Span], label: str) -> str:
    controller, network, hosts = map(sum, zip(*(span.shares for span in spans), strict=True))
    return f"{controller + network + hosts:9.3f} {controller:10.3f} {network:9.3f} {hosts:9.3f}  {label}"


clock = Clock()
