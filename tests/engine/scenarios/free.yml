# run: -e order=free
# run: -e order=host_pinned
- hosts: a
  gather_facts: false
  strategy: "{{ order }}"
  tasks:
    - {debug: {}, changed_when: true, notify: Restart, run_once: true}
    - block:
        - {include_tasks: inner.yml, loop: [1, 2]}
      rescue:
        - debug: {var: ansible_failed_result.msg}
    - {debug: {}, when: false}
    - pause: {seconds: 1}
  handlers:
    - {name: Restart, debug: {}}
#### inner.yml
- fail: {msg: "item {{ item }}"}
