# run: -v
# run: -v -e rescuable=skip
- name: Rare keywords
  hosts: a
  connection: local
  remote_user: nobody
  port: 2222
  collections: [own.things]
  fact_path: "{{ playbook_dir }}/facts"
  gather_subset: ["!all", "!min", local]
  gather_timeout: 7
  validate_argspec: true
  force_handlers: true
  debugger: never
  vars_prompt: [{name: word, default: unasked}]
  handlers: [{name: Forced, debug: {msg: forced}}]
  tasks:
    - debug: {msg: "{{ word }} {{ ansible_local }} {{ ansible_connection }}"}
    - say:
    - {copy: {content: "new\n", dest: "{{ scratch }}/f"}, check_mode: true, diff: true, throttle: 1, notify: Forced}
    - include_role: {name: once, allow_duplicates: false, rolespec_validate: false}
      loop: [1, 2]
    - command: cat {{ scratch }}/asked
      become: true
      become_user: someone
      become_exe: "{{ playbook_dir }}/sudo {{ scratch }}/asked"
      become_flags: -H --own-flag
    - block: [{include_role: {name: missing, rescuable: false}}]
      rescue: [{debug: {msg: rescued}}]
      when: rescuable is not defined
    - include_role: {name: once, rolespec_validate: true}
#### site.meta.yml
argument_specs:
  Rare keywords: {options: {word: {type: str, required: true}}}
#### facts/own.fact
{"found": true}
#### sudo
#!/bin/sh
echo "$2 $3 $4 $5" >"$1"
shift 5
exec "$@"
#### collections/ansible_collections/own/things/plugins/modules/say.py
from ansible.module_utils.basic import AnsibleModule

AnsibleModule({}).exit_json(said=True)
#### roles/once/tasks/main.yml
- debug: {msg: once}
#### roles/once/meta/argument_specs.yml
argument_specs:
  main: {options: {absent: {type: str, required: true}}}
