- hosts: web
  gather_facts: false
  tasks:
    - {debug: {}, changed_when: true, notify: [Fails, After]}
    - block:
        - meta: flush_handlers
        - debug: {msg: flushed}
      rescue:
        - debug: {var: ansible_failed_task.name}
    - block:
        - {fail: {}, when: inventory_hostname == 'c'}
      rescue:
        - {debug: {}, changed_when: true, notify: After}
        - meta: flush_handlers
    - debug: {msg: end}
  handlers:
    - {name: Fails, fail: {}, when: inventory_hostname == 'b'}
    - {name: After, debug: {}}
