# run: --start-at-task Sec*
# run: --start-at-task Nowhere
# run: --limit b --list-hosts
# run: --syntax-check
- hosts: web
  gather_facts: false
  tasks:
    - {name: First, debug: {}}
- hosts: a
  gather_subset: ["!all", "!min"]
  tasks:
    - {name: Skipped too, debug: {}}
    - block:
        - {name: Second, fail: {}}
      rescue:
        - {name: Rescue, debug: {}}
- hosts: a
  gather_facts: false
  tasks:
    - {name: Third, debug: {}}
