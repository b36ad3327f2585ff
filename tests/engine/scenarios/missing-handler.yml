- hosts: a
  gather_facts: false
  tasks:
    - {debug: {}, changed_when: true, notify: Nobody}
