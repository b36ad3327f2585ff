"""Print a job's output. A workflow job's is that of its nodes, in the order in which they ended."""

import argparse
import sys
import time

from onward.cli.shared import command
from onward.jobs import output, recovery, views

POLL_SECONDS = 0.1


def main(arguments: list[str]) -> int:
    parser = command.parser("logs", __doc__)
    parser.add_argument("id", type=int, metavar="ID", help="the job")
    parser.add_argument("-f", "--follow", action="store_true", help="go on until the job has ended")
    return command.execute(logs, parser.parse_args(arguments))


def logs(options: argparse.Namespace) -> int:
    with recovery.open_scheduler() as scheduler:

        def wait() -> None:
            sys.stdout.flush()
            time.sleep(POLL_SECONDS)
            recovery.recover(scheduler)

        chunks = views.output(scheduler.store, options.id, wait if options.follow else None)
        if options.json or not sys.stdout.isatty():
            chunks = map(output.uncoloured, chunks)
        if options.json:
            text = b"".join(chunks).decode(errors="replace")
            with scheduler.store.reading() as session:
                command.print_json(views.as_json(session, session.job(options.id)) | {"output": text})
        else:
            sys.stdout.buffer.writelines(chunks)
    return 0
