"""`onward tags PLAYBOOK`: what each tag reaches, and the hazards of selecting by tag."""

import gc
import os
from typing import NoReturn

from onward import process
from onward.run.entry import preload


def main(arguments: list[str]) -> NoReturn:
    for warning in ("ANSIBLE_LOCALHOST_WARNING", "ANSIBLE_INVENTORY_UNPARSED_WARNING"):
        os.environ.setdefault(warning, "false")  # It needs no inventory.
    preload()
    gc.disable()
    from onward.run import tags
    from onward.upstream.startup import run_command_line

    exit_code = run_command_line(arguments, tags.Report, tags.describe_command)
    process.wind_up()
    os._exit(exit_code)
