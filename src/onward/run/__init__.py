"""Drives a run: asks `play` what comes next, has `task` do it, and tells the callbacks and the journal."""
