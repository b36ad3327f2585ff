"""How to make either engine write its results to a file."""

import os
from pathlib import Path


def environment(record: Path, refuses_real_tasks: bool) -> dict[str, str]:
    """Return the variables that add the recorder to the user's own callback plugins."""
    from ansible.config.manager import ConfigManager

    folders = [*ConfigManager().get_config_value("DEFAULT_CALLBACK_PLUGIN_PATH"), Path(__file__).with_name("recorder")]
    variables = {"ANSIBLE_CALLBACK_PLUGINS": os.pathsep.join(map(str, folders)), "ONWARD_RECORD": str(record)}
    return variables | ({"ONWARD_RECORD_REFUSES": "1"} if refuses_real_tasks else {})
