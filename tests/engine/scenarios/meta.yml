- hosts: all
  gather_facts: false
  tasks:
    - {meta: noop, when: true}
    - meta: reset_connection
    - block:
        - ping:
      rescue:
        - debug: {msg: not for an unreachable host}
      always:
        - debug: {msg: nor this}
    - {fail: {}, when: inventory_hostname == 'c'}
    - {meta: end_host, when: inventory_hostname == 'b'}
    - debug: {var: ansible_play_hosts}
    - meta: clear_host_errors
    - debug: {msg: cleared}
- hosts: web
  gather_facts: false
  serial: 1
  tasks:
    - {debug: {}, changed_when: true, notify: Cut off}
    - {meta: end_batch, when: inventory_hostname == 'a'}
    - {meta: end_play, when: inventory_hostname == 'b'}
    - debug: {msg: never}
  handlers:
    - {name: Cut off, debug: {}}
  vars: {onward_durable_handlers: false}
- hosts: nobody
- hosts: web
  gather_facts: false
  tasks:
    - meta: pigeon
#### hosts
closed ansible_connection=ssh ansible_host=127.0.0.1 ansible_port=1 ansible_pipelining=false
[web]
a
b
c
[all:vars]
ansible_connection=local
ansible_python_interpreter="{{ ansible_playbook_python }}"
