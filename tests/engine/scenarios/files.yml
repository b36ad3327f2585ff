# run: -v
# run: -v --diff
# run: --check --diff
- hosts: a
  gather_facts: false
  vars: {who: world}
  module_defaults:
    ansible.builtin.copy: {mode: "0640"}
  tasks:
    - {file: {path: "{{ scratch }}/d", state: directory, mode: "0750"}, check_mode: false}
    - {copy: {content: "one\n", dest: "{{ scratch }}/d/f"}, loop: [new, same]}
    - {copy: {content: "two\n", dest: "{{ scratch }}/d/f", validate: "grep -q two %s"}}
    - {copy: {content: "three\n", dest: "{{ scratch }}/d/f", validate: "grep -q two %s"}, ignore_errors: true}
    - {copy: {content: "", dest: "{{ scratch }}/missing/f"}, ignore_errors: true}
    - {template: {src: t.j2, dest: "{{ scratch }}/d/t"}, loop: [1, 1, 2]}
    - copy: {src: tree/, dest: "{{ scratch }}/tree"}
    - {lineinfile: {path: "{{ scratch }}/d/l", line: "{{ item }}", create: true}, loop: [x, y, x]}
    - {copy: {src: "{{ scratch }}/d/f", dest: "{{ scratch }}/d/g", remote_src: true}, when: not ansible_check_mode}
    - {fetch: {src: "{{ scratch }}/d/t", dest: "{{ scratch }}/fetched", flat: true}, when: not ansible_check_mode}
    - {assemble: {src: files/tree/sub, dest: "{{ scratch }}/whole", remote_src: false}, when: not ansible_check_mode}
    - {script: run.sh argument}
    - {raw: echo raw}
    - {shell: "cd {{ scratch }}; find . -type f -printf '%p %m %s\\n' | sort", check_mode: false}
#### templates/t.j2
Hello {{ who }} {{ item }}
{% include 'part.j2' %}
{% for name in groups.web %}{{ hostvars[name].inventory_hostname }} {% endfor %}
#### templates/part.j2
part of {{ template_path }} for {{ who }}
#### files/tree/top
top
#### files/tree/sub/leaf
leaf
#### files/run.sh
#!/bin/sh
echo "script $1"
