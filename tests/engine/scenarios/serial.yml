# run: -e '{"size":1,"bad":["b"],"limit":100}'
# run: -e '{"size":"50%","bad":["h4"],"limit":49}'
# run: -e '{"size":[1,2],"bad":["h5"],"limit":50}'
# run: -e '{"size":4,"bad":["a","b"],"limit":25}'
- hosts: all
  gather_facts: false
  serial: "{{ size }}"
  max_fail_percentage: "{{ limit }}"
  order: sorted
  tasks:
    - {name: Once a batch, debug: {var: ansible_play_batch}, run_once: true, register: once}
    - {fail: {}, when: inventory_hostname in bad}
    - debug: {msg: "{{ once.ansible_play_batch }} {{ ansible_play_hosts }}"}
- hosts: all
  gather_facts: false
  tasks:
    - debug: {msg: next play}
#### hosts
a
b
c
h[4:6]
[all:vars]
ansible_connection=local
