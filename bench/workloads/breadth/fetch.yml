- ansible.builtin.fetch: {src: "{{ item }}", dest: "{{ inputs }}/fetched/{{ stamp }}/"}
  loop: [/etc/passwd, /etc/hosts, /usr/bin/python3]
