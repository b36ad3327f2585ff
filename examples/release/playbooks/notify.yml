- name: Notify
  hosts: builder
  gather_facts: false
  tasks:
    - name: Announce the release
      ansible.builtin.copy:
        content: "Version {{ version }} is live, with checksum {{ checksum }}.\n"
        dest: "{{ site }}/announcement"
        mode: "0644"
