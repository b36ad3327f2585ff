# Runs one file of breadth/. `-e only=NAME` picks it, and `inputs` is a folder that the benchmark has filled.
- hosts: "{{ pattern }}"
  gather_facts: false
  tasks:
    - ansible.builtin.import_tasks: breadth/{{ only }}.yml
