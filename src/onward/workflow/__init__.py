"""Workflows as values: what the files say, and what follows from it. Only `files` touches the disk."""
