# run: -v
- hosts: a
  gather_facts: false
  tasks:
    - copy: {content: text, dest: "{{ scratch }}/f"}
    - uses_override:
#### library/copy.sh
#!/bin/sh
. "$1"
echo "{\"changed\": true, \"arrived\": \"$(cat "$src")\"}"
#### module_utils/splitter.py
OURS = True
#### library/uses_override.py
from ansible.module_utils.basic import AnsibleModule
from ansible.module_utils.splitter import OURS
AnsibleModule({}).exit_json(ours=OURS)
