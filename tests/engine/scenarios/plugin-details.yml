- hosts: a
  gather_facts: false
  tasks:
    - {name: A result that cannot leave its process, unsendable: {}, ignore_errors: true, register: unsent}
    - {name: A deprecation names its module, old: {}}
    - {name: No limit, shell: echo fine, vars: {ansible_python_module_rlimit_nofile: "{{ omit }}"}}
    - {name: A user's plugin hides a built-in one, debug: {}}
    - {ansible.builtin.debug: {msg: "{{ unsent.msg }}"}}
    - {command: "true", notify: late name}
  handlers:
    - {name: "{{ undefined_here }}", command: "true"}
#### action_plugins/unsendable.py
from ansible.plugins.action import ActionBase

class Stubborn:
    def __getstate__(self):
        raise Exception("it stays here")

class ActionModule(ActionBase):
    def run(self, tmp=None, task_vars=None):
        return {"value": Stubborn()}
#### action_plugins/debug.py
from ansible.plugins.action import ActionBase

class ActionModule(ActionBase):
    def run(self, tmp=None, task_vars=None):
        return {"changed": True}
#### library/old.py
from ansible.module_utils.basic import AnsibleModule

module = AnsibleModule({})
module.deprecate("This is old.", version="99.0")
module.exit_json()
