- hosts: localhost
  gather_facts: false
  tasks:
    - assert: {that: "lookup('env', 'WINDOW') == 'open'"}
    - assert: {that: "[pin, signature, cmdb] == ['4711-0815', 'signed-by-build', 'cmdb-test-secret']"}
    - set_stats: {data: {deployed: "{{ package }}"}}
