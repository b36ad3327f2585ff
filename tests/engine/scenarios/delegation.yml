# run: -v
- hosts: a,b
  gather_facts: false
  tasks:
    - {command: "echo {{ inventory_hostname }}", delegate_to: c}
    - {set_fact: {mark: "{{ item }}"}, delegate_to: "{{ item }}", delegate_facts: true, loop: [c, localhost], run_once: true}
    - debug: {msg: "{{ hostvars.c.mark }} {{ hostvars.localhost.mark }} {{ mark | default('-') }}"}
    - {local_action: ping}
    - {ping: {}, delegate_to: closed, ignore_unreachable: true, register: lost}
    - debug: {var: lost.unreachable}
    - {ping: {}, delegate_to: "{{ nowhere }}", ignore_errors: true}
#### hosts
a
b
c
closed ansible_connection=ssh ansible_host=127.0.0.1 ansible_port=1 ansible_pipelining=false
[all:vars]
ansible_connection=local
ansible_python_interpreter="{{ ansible_playbook_python }}"
