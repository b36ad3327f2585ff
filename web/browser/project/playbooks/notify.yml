- name: Notify
  hosts: builder
  gather_facts: false
  tasks:
    - name: Tell the team
      ansible.builtin.debug:
        msg: "{{ package | default('The release') }} has been dealt with"
