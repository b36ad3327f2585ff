"""Stands in for ssh: passes a session's frames on, and harms the agent or the link after a chosen one.

A session's name is that of its interpreter. In the folder $RELAY, `NAME.plan` has a JSON list: a harm, the point after
which it is done, and a delay. It becomes `NAME.reached` at that point. `NAME.seen` lists the points that were passed.
The harm `hold` only stops the frames, while the test does something else. Up to the point in `NAME.withhold`, the
controller gets no answer to a request that is for the ledger alone.
"""

import contextlib
import json
import os
import re
import select
import signal
import struct
import subprocess
import sys
import time
from collections import Counter

READY = b"<onward-agent-ready>\n"


class Frames:
    """Cuts one direction of a session into frames. What comes before the first is passed on as it is."""

    def __init__(self, preamble_size):
        self._buffer, self._preamble_size = b"", preamble_size  # None until READY has come.

    def feed(self, data):
        self._buffer += data
        if self._preamble_size is None and READY in self._buffer:
            self._preamble_size = self._buffer.index(READY) + len(READY)
        if self._preamble_size is None:
            return
        if preamble := self._take(self._preamble_size):
            self._preamble_size -= len(preamble)
            yield {}, preamble
        while len(self._buffer) >= 8 and len(self._buffer) >= 8 + sum(sizes := struct.unpack_from("!II", self._buffer)):
            frame = self._take(8 + sum(sizes))
            yield json.loads(frame[8 : 8 + sizes[0]]), frame

    def _take(self, size):
        taken, self._buffer = self._buffer[:size], self._buffer[size:]
        return taken


class Points:
    """Names frames by what they do, as in `ledger remove 2 answered`. Their order and number vary with timing."""

    def __init__(self):
        self._counts, self._asked = Counter(), {}

    def of(self, header):
        if "op" not in header:
            return (asked := self._asked.pop(header.get("id"), None)) and f"{asked} answered"
        if header["op"] == "begin":  # A parked agent starts on its next run.
            self._counts.clear()
        if header["op"] not in ("module", "ledger", "stage"):
            return None
        writes = [operation[0] for operation in header.get("ledger", {}).get("operations", ())]
        self._counts[kind := " ".join([header["op"], *writes])] += 1
        self._asked[header.get("id", "no answer")] = name = f"{kind} {self._counts[kind]}"
        return f"{name} sent"


def agent_of(interpreter):
    """Return root's first process that runs this interpreter. Its workers came later."""
    found = []
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError), open(f"/proc/{pid}/cmdline", "rb") as line:
            if line.read().startswith(f"{interpreter}\0".encode()) and os.fstat(line.fileno()).st_uid == 0:
                with open(f"/proc/{pid}/stat") as stat:
                    found.append((int(stat.read().rpartition(")")[2].split()[19]), int(pid)))
    return min(found)[1]


def read(path):
    with contextlib.suppress(FileNotFoundError), open(path) as file:
        return file.read()
    return ""


def planned(files, point):
    with open(f"{files}.seen", "a") as seen:
        seen.write(f"{point}\n")
    harm, chosen, delay = json.loads(read(f"{files}.plan") or "[0, 0, 0]")
    return (harm, delay) if chosen == point else (None, 0)


def hold(files):
    """Pass nothing on until the test removes `NAME.reached`, or the controller hangs up."""
    (waiting := select.poll()).register(0, select.POLLHUP)
    while os.path.exists(f"{files}.reached") and not waiting.poll(10):
        pass


def relay(ssh, interpreter, files):
    program_size = int(re.search(r"buffer\.read\((\d+)\)", sys.argv[-1])[1])
    ways = {0: (Frames(program_size), ssh.stdin), ssh.stdout.fileno(): (Frames(None), sys.stdout.buffer)}
    points, withheld, until = Points(), [], read(f"{files}.withhold")
    while data := os.read(fd := select.select(ways, [], [])[0][0], 1 << 20):
        frames, onward = ways[fd]
        for header, frame in frames.feed(data):
            harm, delay = planned(files, point) if (point := points.of(header)) else (None, 0)
            if header.get("op") == "begin":
                withheld, until = [], read(f"{files}.withhold")
            if until and point and re.fullmatch("ledger .* answered", point):
                withheld.append(frame)
                continue
            if until and point == until:
                until = ""
                os.write(1, b"".join(withheld))
            victim = agent_of(interpreter) if harm == "agent" else ssh.pid
            onward.write(frame)
            onward.flush()
            if harm:
                time.sleep(delay)
                if harm != "hold":
                    os.kill(victim, signal.SIGKILL)
                os.rename(f"{files}.plan", f"{files}.reached")
                if harm != "hold":
                    return
                hold(files)


def main():
    if not (named := re.search(r"/srv/(python-\w+)", sys.argv[-1])):
        os.execvp("ssh", ["ssh", *sys.argv[1:]])
    ssh = subprocess.Popen(["ssh", *sys.argv[1:]], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    with contextlib.suppress(ConnectionError):
        relay(ssh, named[0], f"{os.environ['RELAY']}/{named[1]}")
    with contextlib.suppress(BrokenPipeError):
        ssh.stdin.close()
    ssh.stdout.close()
    os._exit(ssh.wait() and 255)


if __name__ == "__main__":
    main()
