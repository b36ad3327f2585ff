"""Credentials: what they hold, where they are stored, and how ssh gets a key."""
