# run: -v
- hosts: web
  gather_facts: false
  tasks:
    - name: Outer
      vars: {where: outer}
      block:
        - block:
            - block:
                - {name: First failure, fail: {msg: "in {{ where }}"}, when: inventory_hostname != 'c'}
              rescue:
                - debug: {msg: "{{ ansible_failed_task.name }} / {{ ansible_failed_result.msg }}"}
                - {name: Second failure, fail: {}, when: inventory_hostname == 'a'}
                - debug: {msg: rescued}
              always:
                - {name: Inner always, debug: {var: ansible_play_hosts}}
          rescue: []
          always:
            - {name: Middle always, debug: {}}
        - {name: Rest of the body, debug: {}}
      rescue:
        - debug: {msg: "{{ ansible_failed_task.name }} {{ ansible_failed_task.action }}"}
    - block:
        - block:
            - {name: Fine, debug: {}}
          rescue:
            - {name: Not for failures in always, debug: {}}
          always:
            - {name: Fails in always, fail: {}, when: inventory_hostname == 'b'}
            - {name: Rest of always, debug: {}}
      always:
        - {name: Last always, debug: {var: ansible_play_hosts}}
    - debug: {var: ansible_play_batch}
- hosts: web
  gather_facts: false
  tasks:
    - debug: {msg: "{{ ansible_failed_result is defined }} {{ ansible_play_hosts_all }}"}
