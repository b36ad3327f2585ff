# run: -e fatal=b
# run: -e fatal=b --force-handlers
# run: -e fatal=nobody
- hosts: web
  gather_facts: false
  any_errors_fatal: true
  tasks:
    - {debug: {}, changed_when: inventory_hostname != 'c', notify: Restart}
    - {fail: {}, when: inventory_hostname == 'a', ignore_errors: true}
    - block:
        - {fail: {}, when: inventory_hostname == fatal}
        - debug: {msg: after}
      always:
        - debug: {msg: always}
  post_tasks:
    - debug: {msg: post}
  handlers:
    - {name: Restart, debug: {}}
- hosts: web
  gather_facts: false
  tasks:
    - debug: {msg: next play}
