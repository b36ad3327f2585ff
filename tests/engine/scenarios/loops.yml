# run: -v
- hosts: a
  gather_facts: false
  tasks:
    - {debug: {var: ansible_loop}, loop: [x, y], loop_control: {extended: true, extended_allitems: false}}
    - {debug: {msg: "{{ item.key }}"}, with_dict: {p: 1, q: 2}, when: item.value == 2, register: some}
    - debug: {var: some}
    - {debug: {}, loop: [], register: none}
    - debug: {var: none.skipped}
    - {debug: {}, loop: "{{ nowhere }}", when: nowhere is defined}
    - {debug: {}, loop: "{{ nowhere }}", ignore_errors: true}
    - {debug: {}, loop: text, ignore_errors: true}
    - {set_fact: {total: "{{ total | default(0) + n }}"}, loop: [1, 2, 3, 4], loop_control: {loop_var: n, break_when: total >= 3}}
    - {command: "test {{ item }} = 1", loop: [1, 2], ignore_errors: true, register: mixed}
    - debug: {msg: "{{ mixed.results | map(attribute='rc') }} {{ mixed.msg }}"}
    - {debug: {var: item}, with_lines: printf 'p\nq\n'}
    - {debug: {var: item}, with_sequence: count=2}
    - {debug: {var: item}, with_first_found: [nowhere, hosts]}
    - {debug: {var: item}, loop: [1], vars: {item: 0}}
    - {debug: {msg: "{{ item }}"}, loop: [public, secret], no_log: "{{ item == 'secret' }}"}
    - {action: "{{ item }}", loop: [ping, debug]}
