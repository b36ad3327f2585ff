- ansible.builtin.set_fact: {number: "{{ inventory_hostname[1:] | int }}"}
- ansible.builtin.assert:
    that: groups.many | map('extract', hostvars, 'number') | sum == 20100
    quiet: true
