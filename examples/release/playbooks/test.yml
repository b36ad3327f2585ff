- name: Test
  hosts: builder
  gather_facts: false
  tasks:
    - name: Check that the package is the one that was built
      ansible.builtin.stat:
        path: "{{ site }}/builder/shop.pkg"
      register: package
      failed_when: package.stat.checksum != checksum
