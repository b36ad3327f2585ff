- name: Deploy
  hosts: east, west
  gather_facts: false
  tasks:
    - name: Install the package
      ansible.builtin.copy:
        content: "{{ package | default('shop') }} {{ awx_job_id | default(0) }}\n"
        dest: "{{ inventory_dir }}/.{{ inventory_hostname }}"
        mode: "0644"
      notify: Restart the shop
    - name: Check the health endpoint
      ansible.builtin.assert:
        that: (inventory_dir ~ '/fail-' ~ inventory_hostname) is not exists
        fail_msg: /healthz answered 503 Service Unavailable
        quiet: true
  handlers:
    - name: Restart the shop
      ansible.builtin.command: "true"
