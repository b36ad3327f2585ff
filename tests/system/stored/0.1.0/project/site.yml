- name: Shop
  hosts: all
  gather_facts: false
  tasks:
    - name: Migrate
      shell: echo migrated >>/srv/log; echo 7
      register: schema
    - name: Remember
      set_fact:
        release: "r{{ schema.stdout }}"
    - name: Configure
      copy:
        content: "{{ item }}"
        dest: /srv/{{ item }}.conf
      loop: [cart, search]
      register: configured
      notify: Restart
    - name: Check
      command: test ! -e /srv/broken
    - name: Announce
      shell: echo announced {{ release }} >>/srv/log
  handlers:
    - name: Restart
      shell: echo restarted {{ item.item }} >>/srv/log
      loop: "{{ configured.results | select('changed') }}"
      loop_control:
        label: "{{ item.item }}"
