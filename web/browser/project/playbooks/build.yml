- name: Build
  hosts: builder
  gather_facts: false
  tasks:
    - name: Hand the package's name to later nodes
      ansible.builtin.set_stats:
        data:
          package: "shop-{{ version | default('1.0') }}.tar.gz"
