"""Files as people save them. Each expected value is also what ansible-playbook gives."""

import subprocess

import pytest

from tests.support import ANSIBLE, SCRIPTS, Project

MARK = "\ufeff"
PASSWORD = "sésame ouvre-toi"
# Ansible takes a byte-order mark only in YAML. In a template or a password it is content.
FILES = {
    "site.yml": f"""{MARK}---
- hosts: web
  gather_facts: No
  vars_files: [mes variables.yml, secret.yml]
  roles: [{{role: café, tags: 店}}]
  tasks:
    - {{name: Öffnen, command: test -e open, retries: "0"}}
    - name: Показать
      copy:
        dest: "{{{{ scratch }}}}/values"
        content: "{{{{ values | to_json(ensure_ascii=false) }}}}"
      vars:
        values: "{{{{ [city, number, owner, is_open, count, colour, token, said.stdout_lines] }}}}"
...
""",
    "roles/café/tasks/main.yml": f"""{MARK}---
- template: {{src: ma page.j2, dest: "{{{{ scratch }}}}/ma page", force: TRUE}}
- shell: |
    echo één
    echo two
  register: said
""",
    "roles/café/defaults/main.yml": f"{MARK}colour: 緑\n",
    "roles/café/templates/ma page.j2": "{% if is_open %}\nBienvenue à {{ city }}\n{% endif %}\n",
    "mes variables.yml": f'{MARK}---\nis_open: yes\ncount: "3"\n',
    "hosts": "[web]\nalpha number=8080 ansible_connection=local\n\n[web:vars]\ncity=São Paulo\n",
    "more hosts.yml": f"{MARK}web:\n  vars:\n    owner: Zoë 👩‍🔧\n",
    "group_vars/web.yml": 'ansible_python_interpreter: "{{ ansible_playbook_python }}"',
    "ansible.cfg": "[defaults]\nvault_password_file = mot de passe.txt\n",
    "mot de passe.txt": f"{PASSWORD}\n",
    "secret.yml": "token: clé\n",
}
WORKFLOW = "controller_workflows: [{name: w, workflow_nodes: [{identifier: a, unified_job_template: site.yml}]}]"
VALUES = '["São Paulo", 8080, "Zoë 👩‍🔧", true, "3", "緑", "clé", ["één", "two"]]'


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "Mes fichiers (копия 2)")


def test_files_from_windows_give_the_same_values_cold_warm_and_resumed(project, linger):
    project.write(FILES)
    vault = [SCRIPTS / "ansible-vault", "encrypt", "secret.yml"]
    subprocess.run(vault, cwd=project.folder, env=project.environment, input="", capture_output=True, check=True)
    for path in (project.folder / name for name in FILES):
        path.write_text(path.read_text(), newline="\r\n")
    arguments = ("-i", "more hosts.yml", "-e", f"scratch='{project.scratch}'", "--profile")

    def take_files():
        files = {path.name: path.read_bytes().decode() for path in project.scratch.iterdir()}
        project.empty_scratch()
        return files

    expected = {"values": VALUES, "ma page": "Bienvenue à São Paulo\n"}
    assert project.run(*arguments).code == 2
    project.write({"open": ""})
    assert "2 tasks carried; live from 'Öffnen'" in project.onward("resume").succeeded().out
    assert take_files() == expected
    starts = []
    for variables in {"ONWARD_LINGER": "0"}, {}:
        starts.append(project.run(*arguments, **variables).succeeded().start[0])
        assert take_files() == expected
    assert starts == ["cold", "warm"]
    project.run(*arguments[:-1], engine=ANSIBLE).succeeded()
    assert take_files() == expected
    assert "roles/café/tasks/main.yml" in project.onward("tags", "site.yml").succeeded().out


@pytest.mark.parametrize("start", ["", "# Produktion\r\n", "\r\n", "beta\r\n"])
def test_ini_files_with_a_byte_order_mark_give_the_clean_files_result(project, start):
    files = {"ansible.cfg": "[defaults]\r\ninventory = listed\r\n", "listed": f"{start}[web]\r\nalpha\r\n"}
    project.write({"site.yml": "- hosts: all"})
    listing = ("playbook", "site.yml", "--list-hosts")
    clean = project.write(files).onward(*listing)
    marked = project.write({name: MARK + text for name, text in files.items()}).onward(*listing)
    assert "alpha" in marked.succeeded().out and sorted(marked.text.split()) == sorted(clean.text.split())


@pytest.mark.parametrize(
    ("name", "content", "code", "message"),
    [
        ("ansible.cfg", b"forks = 3\n", 5, "ansible.cfg): File contains no section headers"),
        ("ansible.cfg", b'[defaults]\nforks = "3"\n', 5, "ansible.cfg' has an invalid value"),
        ("site.yml", "- {name: café, hosts: a}\n".encode("latin-1"), 4, "site.yml"),
        ("site.yml", b"- hosts: a\n\ttasks: []\n", 4, "site.yml:2"),
    ],
)
@pytest.mark.parametrize("command", ["playbook", "tags"])
def test_a_file_that_ansible_refuses_is_refused_without_a_traceback(command, name, content, code, message, project):
    project.write({"site.yml": "- hosts: a"})
    (project.folder / name).write_bytes(content)
    run = project.onward(command, "-i", "hosts", "site.yml")
    assert (run.code, message in run.err, "Traceback" in run.text) == (code, True, False), run.text


def test_a_workflow_job_takes_ini_files_with_a_byte_order_mark(project):
    files = {"ansible.cfg": "[defaults]\ninventory = listed", "listed": "[web]\nalpha", "workflows/w.yml": WORKFLOW}
    project.write({name: MARK + text for name, text in files.items()})
    project.write({"site.yml": "- {hosts: alpha, gather_facts: false, tasks: [fail: {msg: Reached}]}"})
    assert "Reached" in project.onward("workflow", "run", "w").out


def test_a_workflow_job_says_what_is_wrong_with_the_configuration(project):
    project.write({"site.yml": "- hosts: a", "ansible.cfg": "[defaults]\nforks = many", "workflows/w.yml": WORKFLOW})
    run = project.onward("workflow", "run", "w")
    assert (run.code, "ansible.cfg' has an invalid value" in run.out, "Traceback" in run.text) == (2, True, False)
