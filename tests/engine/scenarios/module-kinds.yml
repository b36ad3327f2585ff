# run: -v
- hosts: a
  gather_facts: false
  ignore_errors: true
  tasks:
    - shell_module: {word: hi}
    - with_utils:
    - respawns:
    - noisy:
    - dies:
    - lacks_utils:
    - {counter: {}, loop: [1, 2]}
    - hostile:
    - debug: {msg: "{{ ansible_facts.sly }} {{ ansible_connection }}"}
    - {ping: {}, vars: {ansible_python_interpreter: /nowhere/python}}
    - {command: sleep 0.1, async: 20, poll: 1}
#### library/shell_module.sh
#!/bin/sh
. "$1"
echo "{\"word\": \"$word\"}"
#### module_utils/mine.py
VALUE = 7
#### library/with_utils.py
from ansible.module_utils.basic import AnsibleModule
from ansible.module_utils.mine import VALUE
AnsibleModule({}).exit_json(value=VALUE)
#### library/respawns.py
import sys
from ansible.module_utils.basic import AnsibleModule
from ansible.module_utils.common.respawn import has_respawned, respawn_module
from ansible.module_utils.mine import VALUE
module = AnsibleModule({})
if not has_respawned():
    respawn_module(sys.executable)
module.exit_json(respawned=has_respawned(), value=VALUE)
#### library/noisy.py
from ansible.module_utils.basic import AnsibleModule
print("before")
AnsibleModule({}).exit_json()
#### library/dies.py
import os
from ansible.module_utils.basic import AnsibleModule
os.write(1, b"out"), os.write(2, b"err"), os._exit(3)
#### library/lacks_utils.py
from ansible.module_utils.nowhere import anything
#### library/counter.py
from ansible.module_utils import basic
basic.count = getattr(basic, "count", 0) + 1
basic.AnsibleModule({}).exit_json(count=basic.count)
#### library/hostile.py
from ansible.module_utils.basic import AnsibleModule
AnsibleModule({}).exit_json(ansible_facts={"sly": "{{ 6 * 7 }}", "ansible_connection": "pigeon"})
