# run:
# run: --force-handlers
- hosts: a
  gather_facts: false
  tasks:
    - block:
        - fail:
      always:
        - meta: clear_host_errors
  post_tasks:
    - debug: {msg: still here}

- hosts: web
  gather_facts: false
  max_fail_percentage: 0
  tasks:
    - {fail: {}, when: inventory_hostname == 'b'}
    - debug: {msg: not reached}
