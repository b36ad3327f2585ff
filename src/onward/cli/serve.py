"""Serve the project in this folder: its pages, its API and its schedules."""

import argparse
import os
from contextlib import ExitStack
from pathlib import Path

from onward.cli.shared import command, services
from onward.home import database_url
from onward.jobs.processes.spawn import spawn


def main(arguments: list[str]) -> int:
    parser = command.Parser(prog="onward serve", description=__doc__, allow_abbrev=False)
    parser.add_argument("--host", default="127.0.0.1", help="the address to listen on (default: 127.0.0.1)")
    parser.add_argument("--port", type=int, default=8000, help="default: 8000. With 0 the system picks one")
    parser.add_argument("--url", help="where people reach the server, such as https://onward.example.com (ONWARD_URL)")
    parser.add_argument("--allow-host", action="append", default=[], metavar="NAME", help="a further name to answer to")
    services.add_drain_option(parser)
    parser.add_argument("--openapi", action="store_true", help="print the API's OpenAPI description, and exit")
    return command.execute(serve, parser.parse_args(arguments))


def serve(options: argparse.Namespace) -> int:
    if options.openapi:
        from onward.server import app

        command.print_json(app.describe())
        return 0
    if options.url:
        os.environ["ONWARD_URL"] = options.url
    services.start_logging()
    services.warn_of_stranded_debts()
    with ExitStack() as stack:
        engine = None
        if not database_url():
            engine = stack.enter_context(spawn(Path.cwd(), Path.cwd()))  # It loads while we load the rest.
            stack.callback(engine.kill)

        from onward.server import serving

        serving.serve(Path.cwd(), options.host, options.port, options.allow_host, options.drain, engine)
    return 0
