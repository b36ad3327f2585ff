- hosts: all
  gather_facts: false
  tasks:
    - {raw: "true", when: inventory_hostname == 'closed'}
- hosts: all
  gather_facts: false
  tasks:
    - meta: clear_host_errors
    - debug: {msg: for this play}
- hosts: all
  gather_facts: false
  tasks:
    - debug: {msg: but not for the next}
#### hosts
a ansible_connection=local
closed ansible_host=127.0.0.1 ansible_port=1
