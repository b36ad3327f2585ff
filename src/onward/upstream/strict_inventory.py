"""Makes a workflow node fail on an inventory that cannot be read, as a job in AWX does.

Ansible only warns, finds no hosts and exits with 0, which would send the workflow on along its success links.
"""

import os

from ansible import constants


def require(*, is_named: bool) -> None:
    """Without any inventory, a playbook for localhost still runs. The user's own setting stands."""
    _, origin = constants.config.get_config_value_and_origin("INVENTORY_UNPARSED_IS_FAILED")
    if origin == "default" and (is_named or any(map(os.path.exists, constants.DEFAULT_HOST_LIST))):
        constants.INVENTORY_UNPARSED_IS_FAILED = True
