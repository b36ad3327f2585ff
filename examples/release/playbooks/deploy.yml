- name: Deploy
  hosts: east, west
  gather_facts: false
  tasks:
    - name: Install the package
      ansible.builtin.copy:
        src: "{{ site }}/builder/shop.pkg"
        dest: "{{ site }}/{{ inventory_hostname }}/shop.pkg"
        checksum: "{{ checksum }}"
        mode: "0644"
