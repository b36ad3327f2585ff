# run: -v
- hosts: a
  gather_facts: false
  ignore_errors: true
  tasks:
    - {shell: "echo x >> {{ scratch }}/n; wc -l < {{ scratch }}/n", register: n, until: n.stdout == '3', delay: 0}
    - {command: "false", retries: 2, delay: 0, register: gave_up}
    - debug: {var: gave_up.attempts}
    - {command: "false", failed_when: false, changed_when: false}
    - {command: echo no, register: r, failed_when: [r.rc == 0, r.stdout == 'no']}
    - {debug: {}, changed_when: nowhere}
    - {debug: {}, failed_when: nowhere}
    - {debug: {}, until: nowhere, retries: 1}
    - {debug: {}, when: nowhere}
    - {debug: {}, when: "'text'"}
    - debug: {msg: "{{ nowhere }}"}
    - debug: {msg: "{{ 1 + }}"}
    - {name: "Named {{ nowhere }}", debug: {}}
    - {command: "true", register: {code: _task.result.rc}}
    - debug: {var: code}
    - {command: echo hush, no_log: true}
    - {command: sleep 5, timeout: 1}
    - {ping: {data: crash}}
    - {file: {path: "{{ scratch }}", colour: red}}
    - {debug: {}, become: "{{ nowhere }}"}
    - {debug: {}, become: true, become_method: pigeon}
    - {debug: {}, retries: many}
