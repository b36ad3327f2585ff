"""Nodes that run on a remote AWX, Ascender or AAP."""
