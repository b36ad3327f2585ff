- hosts: web
  gather_facts: false
  tasks:
    - include_tasks: "tasks/{{ item }}.yml"
      loop: "{{ ['one', 'two'] if inventory_hostname == 'a' else ['two'] }}"
      loop_control: {index_var: number, label: "file {{ item }}"}
    - {include_tasks: tasks/empty.yml, register: included}
    - debug: {var: included}
    - copy: {dest: "{{ scratch }}/made.yml", content: "- debug: {msg: made by this run}"}
      run_once: true
    - include_tasks: "{{ scratch }}/made.yml"
    - {include_tasks: missing.yml, when: inventory_hostname == 'c'}
    - {include_role: {name: missing}, when: inventory_hostname == 'b'}
    - debug: {msg: end}
- import_playbook: other/play.yml
  when: inventory_hostname == 'a'
#### tasks/one.yml
- debug: {msg: "one {{ number }}"}
- include_tasks: nested.yml
#### tasks/two.yml
- block:
    - fail: {msg: "two {{ number }}"}
  rescue:
    - debug: {var: item}
#### tasks/nested.yml
- debug: {msg: "nested {{ item }}"}
#### tasks/empty.yml
#### other/play.yml
- hosts: a
  gather_facts: false
  tasks:
    - debug: {msg: "{{ playbook_dir | basename }} {{ beside }}"}
#### other/group_vars/all.yml
beside: the other play
