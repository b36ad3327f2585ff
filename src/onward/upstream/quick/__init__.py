"""Quicker ways to what ansible-core would do. Each handles only the usual case, and leaves the rest to the original."""
