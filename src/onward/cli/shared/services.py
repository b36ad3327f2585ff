"""What `serve` and `worker` have in common as commands."""

import argparse
import logging

from onward.agent.ledger import names_in
from onward.home import database_url, onward_home


def add_drain_option(parser: argparse.ArgumentParser) -> None:
    summary = "how long running jobs get to end after SIGTERM or Ctrl-C (default: 60)"
    parser.add_argument("--drain", type=float, default=60, metavar="SECONDS", help=summary)


def start_logging() -> None:
    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(levelname)s %(message)s")
    for library in "procrastinate", "psycopg":  # They repeat, with tracebacks, what Onward says once of an outage.
        logging.getLogger(library).setLevel(logging.CRITICAL)


def warn_of_stranded_debts() -> None:
    if database_url() and (debts := names_in(str(folder := onward_home() / "ledger"))):
        logging.warning(
            "%s holds %d owed handler(s), which no run with ONWARD_DATABASE pays. Run their playbooks without it.",
            folder,
            len(debts),
        )
