"""`onward playbook`: a drop-in for `ansible-playbook`."""

import os
import sys

from onward.linger import caller, client

TYPE_CHECKING = False  # Importing `typing` would slow a warm run down.
if TYPE_CHECKING:
    from onward.transport.parking import Lot

KEEPER = "from onward.linger import keeper; import onward.jobs.plain, onward.cli.playbook as p; keeper.main(p.play)"


def main(arguments: list[str]) -> int:
    try:
        lingers = caller.seconds() > 0
    except ValueError:
        print(f"ERROR: ONWARD_LINGER must be a number of seconds from 0 to {caller.MAX_SECONDS:.0f}.", file=sys.stderr)
        return 5
    if not lingers or (exit_code := client.run(arguments, KEEPER)) is None:
        from onward import process

        exit_code = play(arguments)
        process.wind_up()
    os._exit(exit_code)


def play(arguments: list[str], lot: "Lot | None" = None) -> int:
    from onward.jobs import plain
    from onward.run import journaled

    return plain.record(arguments, lambda owner: journaled.start(arguments, owner, plain.name_of(arguments), lot))
