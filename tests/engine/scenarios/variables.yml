# run: -e from_extra=extra
- hosts: a,b
  gather_subset: ["!all", "!min", user]
  vars: {from_play: play, from_file: play, from_extra: play, shown: "{{ [from_defaults, from_group, from_host, from_play, from_file, from_role, from_task | default('-'), from_extra] }}"}
  vars_files: [common.yml, ["{{ inventory_hostname }}.yml", fallback.yml]]
  roles: [{role: layers, from_role: parameter}]
  tasks:
    - {debug: {var: shown}, vars: {from_task: task}}
    - include_vars: more.yml
    - {debug: {var: shown}, vars: {from_task: task}}
    - set_fact: {from_task: fact, from_extra: fact}
    - {set_fact: {cached: "{{ inventory_hostname }}", cacheable: true}}
    - debug: {msg: "{{ shown }} {{ own }} {{ hostvars.b.cached }} {{ ansible_facts.user_id == ansible_user_id }}"}
    - debug: {msg: "{{ vars.from_play }} {{ lookup('vars', 'from_play') }} {{ query('varnames', '^from_h') }}"}
    - debug: {msg: "{{ ansible_host }} {{ ansible_connection }} {{ ansible_search_path | length }} {{ group_names }}"}
    - meta: clear_facts
    - debug: {msg: "{{ ansible_facts }} {{ cached }}"}
    - group_by: {key: "of_{{ inventory_hostname }}"}
    - add_host: {name: new, groups: web, colour: blue, ansible_connection: local}
    - debug: {msg: "{{ groups }} {{ group_names }} {{ hostvars.new.colour }} {{ only_of_a | default('-') }}"}
    - meta: refresh_inventory
    - debug: {var: groups.web}
    - set_stats: {data: {runs: 1}}
#### ansible.cfg
[defaults]
show_custom_stats = true
#### group_vars/web.yml
{from_group: group, from_host: group}
#### group_vars/of_a.yml
only_of_a: true
#### host_vars/a.yml
from_host: host
#### common.yml
from_file: file
#### a.yml
own: a's
#### fallback.yml
own: fallback
#### more.yml
from_task: included
#### roles/layers/defaults/main.yml
{from_defaults: defaults, from_group: defaults}
#### roles/layers/vars/main.yml
from_role: role
#### roles/layers/tasks/main.yml
- debug: {var: shown}
