# run: syntax.yml
# run: role.yml
# run: module.yml
# run: keyword.yml
# run: nowhere.yml
# run: empty.yml
# run: hosts.yml
# run: -e @nowhere.yml
# run: --limit nobody
- hosts: a
  gather_facts: false
#### syntax.yml
- hosts: a
  tasks:
    - debug: msg: {{ oops
#### role.yml
- {hosts: a, roles: [nowhere]}
#### module.yml
- hosts: a
  tasks:
    - pigeon: {}
#### keyword.yml
- {hosts: a, pigeon: true}
#### empty.yml
#### hosts.yml
- hosts: "{{ nowhere }}"
