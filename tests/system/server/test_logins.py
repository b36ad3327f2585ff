"""Stored logins against a real sshd and sudo."""

from tests.system.hosts import PASSWORD
from tests.workflow.support import node, statuses, workflow

WHO = """
- hosts: all
  gather_facts: false
  become: true
  tasks:
    - shell: echo $SUDO_USER $(id -un) >> /srv/who
"""


def test_a_stored_key_or_password_lets_in_only_the_job_that_names_it(server, project, host, image):
    lines = (project.folder / "hosts").read_text().splitlines()
    own_login = ("ansible_user", "ansible_ssh_private_key_file")
    server.project.write("hosts", "\n".join(line for line in lines if not line.startswith(own_login)))
    server.project.write("who.yml", WHO)
    server.credential("by-key", "ssh", username="deploy", ssh_key=image.key.read_text())
    server.credential("by-password", "ssh", username="careful", password=PASSWORD)
    server.credential("sudo", "become", become_password=PASSWORD, become_username="app")
    server.credential("name-only", "ssh", username="deploy")
    steps = [
        node("key", "who.yml", credentials=["by-key"], success=["password"]),
        node("password", "who.yml", credentials=["by-password", "by-key", "sudo"], success=["neither"]),
        node("neither", "who.yml", credentials=["name-only"]),
    ]
    server.project.define(workflow("w", *steps, inventory="hosts"))
    host.shell("touch /srv/who; chmod 666 /srv/who")
    job = server.admin.run("w")
    assert statuses(job) == {"key": "successful", "password": "successful", "neither": "failed"}, server.admin.output(
        job["id"]
    )
    assert host.read("/srv/who") == "deploy root\ncareful app\n"
