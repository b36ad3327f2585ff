- hosts: web
  gather_facts: false
  tasks:
    - any_errors_fatal: true
      block:
        - {include_tasks: risky.yml, when: inventory_hostname == 'a'}
      rescue:
        - debug: {msg: "{{ ansible_failed_task is defined }}"}
    - debug: {msg: all go on}
#### risky.yml
- fail:
