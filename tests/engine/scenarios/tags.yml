# run:
# run: --tags daily
# run: --tags tagged
# run: --tags untagged
# run: --tags never
# run: --tags smash --skip-tags never
# run: --tags inner,from_variable
# run: --skip-tags all
# run: --skip-tags always
# run: --skip-tags tagged
# run: --skip-tags untagged,flue
# run: --list-tasks --tags untagged
# run: --list-tags
- hosts: a
  gather_facts: false
  vars: {label: from_variable}
  tasks:
    - {name: Always, debug: {}, tags: [always, flue]}
    - {name: Never, debug: {}, tags: [never, smash]}
    - {name: Daily, debug: {}, tags: daily}
    - {name: Bare, debug: {}}
    - {name: Templated, debug: {}, tags: "{{ label }}"}
    - {import_tasks: inner.yml, tags: daily}
    - {include_tasks: inner.yml, tags: [daily, inner]}
    - include_tasks: {file: inner.yml, apply: {tags: daily}}
      tags: daily
#### inner.yml
- {name: Inner bare, debug: {}}
- {name: Inner tagged, debug: {}, tags: inner}
