# A service whose "restart" loads its configuration. To make web2 fail: touch site/web2-outage
- name: Configure the service
  hosts: web
  gather_facts: false
  vars:
    home: "{{ site }}/{{ inventory_hostname }}"
  tasks:
    - name: Create its folder
      ansible.builtin.file:
        path: "{{ home }}"
        state: directory
        mode: "0755"

    - name: Write its configuration
      ansible.builtin.template:
        src: service.conf.j2
        dest: "{{ home }}/service.conf"
        mode: "0644"
      notify: Restart the service

    - name: Migrate its data
      ansible.builtin.shell: echo "for {{ workers }} workers" >>"{{ home }}/migrations"

    - name: Check the licence server
      ansible.builtin.command: test ! -e "{{ site }}/{{ inventory_hostname }}-outage"
      changed_when: false

  handlers:
    - name: Restart the service
      ansible.builtin.command: cp "{{ home }}/service.conf" "{{ home }}/running.conf"
