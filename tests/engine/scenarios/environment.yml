# run: -v
- hosts: a
  gather_facts: false
  environment: {OUTER: play}
  tasks:
    - {shell: echo $OUTER $INNER, environment: {INNER: "{{ item }}"}, loop: [1, two words]}
    - shell: echo "[$INNER]"; pwd; umask
    - {command: pwd, args: {chdir: /}}
    - command: pwd
    - {probe: {}, environment: {TZ: Asia/Tokyo, PYTHONPATH: "{{ playbook_dir }}/extra"}}
    - probe:
    - {probe: {}, environment: {TMPDIR: "{{ scratch }}"}}
#### extra/only_here.py
#### library/probe.py
import importlib.util, tempfile, time
from ansible.module_utils.basic import AnsibleModule
AnsibleModule({}).exit_json(zone=time.tzname[0], found=bool(importlib.util.find_spec("only_here")), tmp=tempfile.gettempdir())
