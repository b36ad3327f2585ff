"""A fork server's job in another copy of the project, against a server that was started there."""

import json
import subprocess
import sys
from importlib import resources

import pytest
import yaml

# Prints the settings, and each string in memory that names something in the folder `old` other than its ansible.cfg.
LOOK = """
import gc, json, os, sys
from pathlib import Path
from onward.jobs.processes import actions, server

assert server._preload() is None
from ansible import constants as C

can_move = server._can_move(Path.cwd())
if sys.argv[1:]:
    actions.Move(sys.argv[1], None).run()
gc.unfreeze()
gc.collect()
old, seen, left = os.path.abspath("../old"), set(), set()
unseen = [each for each in gc.get_objects() if each is not globals()]
while unseen:
    if isinstance(found := unseen.pop(), str):
        if found is not old and found.startswith(old) and not found.endswith("ansible.cfg"):
            left.add(str(found))
    elif id(found) not in seen:
        seen.add(id(found))
        unseen += gc.get_referents(found)
settings = {name: str(vars(C)[name]) for name in C.config.get_configuration_definitions() if "LOCAL_TMP" not in name}
print(json.dumps({"can_move": can_move, "settings": settings, "left": sorted(left)}), file=sys.stderr)
"""


def look(folder, *moved_to):
    command = [sys.executable, "-P", "-c", LOOK, *moved_to]
    ran = subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=True)
    return json.loads(ran.stderr.splitlines()[-1])


def test_a_move_gives_the_settings_of_a_fresh_start_and_keeps_no_old_path(project):
    definitions = yaml.load((resources.files("ansible") / "config/base.yml").read_text(), yaml.CSafeLoader)
    lists = [each for each in definitions.values() if each.get("type") in ("pathspec", "pathlist") and each.get("ini")]
    keys = [each["ini"][-1]["key"] for each in lists if each["ini"][-1]["section"] == "defaults"]
    assert {"roles_path", "inventory", "filter_plugins", "collections_path"} < set(keys)
    lines = [f"{key} = {key}" for key in [*keys, "vault_password_file", "retry_files_save_path"]]
    old, new = (
        project.write(f"{name}/ansible.cfg", "\n".join(["[defaults]", *lines])).parent for name in ("old", "new")
    )
    assert look(old, new) == look(new) | {"can_move": True, "left": []}


@pytest.mark.parametrize("line", ["log_path = log", "private_key_file = key"])
def test_a_path_that_the_import_uses_rules_out_a_move(project, line):
    found = look(project.write("old/ansible.cfg", f"[defaults]\n{line}").parent)
    assert not found["can_move"]
    assert str(project.folder / "old" / line.split()[-1]) in found["left"]
