"""Onward runs Ansible playbooks fast, never loses a handler, and chains playbooks into workflows."""
