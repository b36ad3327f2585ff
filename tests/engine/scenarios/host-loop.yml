- hosts: all
  gather_facts: false
  serial: 2
  tasks:
    - {add_host: {name: "beside-{{ inventory_hostname }}", groups: added}, register: added}
    - {pause: {seconds: 1}, when: false, register: paused}
    - {add_host: {name: shared, groups: added}, register: shared, run_once: true}
    - debug: {msg: "{{ added is defined }} {{ paused is defined }} {{ shared is defined }}"}
- hosts: a,b
  gather_facts: false
  tasks:
    - block: [{add_host: {name: "{{ undefined }}"}}]
      rescue: [{debug: {msg: every host is rescued}}]
    - {include_tasks: missing.yml, ignore_errors: true}
    - debug: {msg: not reached}
#### hosts
[all]
a
b
c
d
