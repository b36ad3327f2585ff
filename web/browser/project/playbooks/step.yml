- name: Step
  hosts: builder
  gather_facts: false
  tasks:
    - name: Say something
      ansible.builtin.debug:
        msg: "{{ say | default('at ' ~ step) }}"
    - name: Wait to be let go
      ansible.builtin.shell: while [ -e "{{ inventory_dir }}/hold-{{ step }}" ]; do sleep 0.05; done
    - name: Fail if told to
      ansible.builtin.command: test ! -e "{{ inventory_dir }}/fail-{{ step }}"
