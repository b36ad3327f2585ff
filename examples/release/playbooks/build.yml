- name: Build
  hosts: builder
  gather_facts: false
  tasks:
    - name: Create its folder
      ansible.builtin.file:
        path: "{{ site }}/builder"
        state: directory
        mode: "0755"

    - name: Write the package
      ansible.builtin.copy:
        content: "shop {{ version }}\n"
        dest: "{{ site }}/builder/shop.pkg"
        mode: "0644"
      register: built

    - name: Hand its checksum to later nodes
      ansible.builtin.set_stats:
        data:
          checksum: "{{ built.checksum }}"
