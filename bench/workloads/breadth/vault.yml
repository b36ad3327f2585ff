- ansible.builtin.include_vars: "{{ inputs }}/vaulted.yml"
- ansible.builtin.copy: {content: "{{ vaulted[item] }}", dest: "/tmp/vaulted-{{ item }}"}
  loop: "{{ range(10) | list }}"
