# To make it fail in the west: touch site/west-outage
- name: Deploy
  hosts: east, west
  gather_facts: false
  tasks:
    - name: Check that the region is up
      ansible.builtin.command: test ! -e "{{ site }}/{{ inventory_hostname }}-outage"
      changed_when: false

    - name: Create its folder
      ansible.builtin.file:
        path: "{{ site }}/{{ inventory_hostname }}"
        state: directory
        mode: "0755"

    - name: Install the package
      ansible.builtin.copy:
        src: "{{ site }}/builder/shop.pkg"
        dest: "{{ site }}/{{ inventory_hostname }}/shop.pkg"
        checksum: "{{ checksum }}"
        mode: "0644"
