"""Stands in for ssh: passes a session's traffic on, and at a chosen point of it kills the agent, link or controller.

The folder in $RELAY has a `NAME.plan` for each session to break, with the victim, the number of the message after
which it dies, and a delay. A session's name is that of its interpreter. `NAME.seen` gets the number of messages.
"""

import contextlib
import os
import re
import select
import signal
import subprocess
import sys
import time


def agent_of(interpreter):
    """Return the first process that runs this interpreter. Its workers came later."""
    found = []
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError), open(f"/proc/{pid}/cmdline") as line, open(f"/proc/{pid}/stat") as stat:
            if line.read().startswith(f"{interpreter}\0"):
                found.append((int(stat.read().rpartition(")")[2].split()[19]), int(pid)))
    return min(found)[1] if found else None


def main():
    if not (named := re.search(r"/srv/(python-\w+)", sys.argv[-1])):
        os.execvp("ssh", ["ssh", *sys.argv[1:]])
    files, controller = f"{os.environ['RELAY']}/{named[1]}", os.getppid()
    victim, point, delay = "nobody", 0, 0
    with contextlib.suppress(FileNotFoundError), open(f"{files}.plan") as plan:
        victim, point, delay = plan.read().split()
        os.unlink(plan.name)
    ssh = subprocess.Popen(["ssh", *sys.argv[1:]], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    onward = {0: ssh.stdin, ssh.stdout.fileno(): sys.stdout.buffer}
    seen = 0
    with contextlib.suppress(BrokenPipeError, ConnectionError):
        while data := os.read(fd := select.select(onward, [], [])[0][0], 1 << 20):
            is_due = (seen := seen + 1) == int(point)
            pid = is_due and (agent_of(named[0]) if victim == "agent" else ssh.pid if victim == "link" else controller)
            onward[fd].write(data)
            onward[fd].flush()
            if is_due and pid:
                time.sleep(float(delay))
                open(f"{files}.reached", "w").close()
                if victim != "waiting-controller":
                    os.kill(pid, signal.SIGKILL)
                while victim == "waiting-controller" and os.getppid() == controller:
                    time.sleep(0.01)
                break
    with open(f"{files}.seen", "w") as file:
        file.write(str(seen))
    with contextlib.suppress(BrokenPipeError):
        ssh.stdin.close()
    ssh.stdout.close()
    sys.exit(ssh.wait() and 255)


if __name__ == "__main__":
    main()
