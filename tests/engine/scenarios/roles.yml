# run: -v
- hosts: a,b
  gather_facts: false
  roles:
    - {role: app, port: 1}
    - {role: app, port: 1}
    - {role: app, port: 2, when: inventory_hostname == 'a'}
    - common
    - acme.tools.greet
  tasks:
    - debug: {msg: "{{ app_colour }} {{ ansible_play_role_names }}"}
    - include_role: {name: "{{ item }}", tasks_from: extra, public: true}
      loop: [late]
    - debug: {var: late_value}
    - {import_role: {name: late}, vars: {late_value: imported}}
    - acme.tools.shout: {text: "{{ 'x' | acme.tools.twice }}"}
    - {include_role: {name: app}, vars: {port: words}}
#### roles/app/meta/main.yml
dependencies: [common]
#### roles/app/meta/argument_specs.yml
argument_specs:
  main:
    options:
      port: {type: int, required: true}
#### roles/app/defaults/main.yml
app_colour: red
#### roles/app/tasks/main.yml
- debug: {msg: "{{ role_name }} {{ port }} {{ app_colour }}"}
#### roles/common/tasks/main.yml
- debug: {msg: "common for {{ ansible_parent_role_names | default([]) }}"}
- {meta: end_role, when: inventory_hostname == 'b'}
- debug: {msg: not for b}
#### roles/late/vars/main.yml
late_value: from vars
#### roles/late/tasks/main.yml
- debug: {var: late_value}
#### roles/late/tasks/extra.yml
- {debug: {var: item}, changed_when: true, notify: Late handler}
#### roles/late/handlers/main.yml
- {name: Late handler, debug: {}}
#### collections/ansible_collections/acme/tools/roles/greet/tasks/main.yml
- shout: {text: hello}
#### collections/ansible_collections/acme/tools/plugins/modules/shout.py
from ansible.module_utils.basic import AnsibleModule
from ..module_utils.loud import loud
module = AnsibleModule({"text": {}})
module.warn("loud")
module.exit_json(said=loud(module.params["text"]))
#### collections/ansible_collections/acme/tools/plugins/module_utils/loud.py
def loud(text):
    return text.upper()
#### collections/ansible_collections/acme/tools/plugins/filter/twice.py
class FilterModule:
    def filters(self):
        return {"twice": lambda text: text * 2}
