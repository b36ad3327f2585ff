"""Keeps a preloaded controller, and the agents of the last run, for ONWARD_LINGER seconds.

`client` is the command's end. `keeper` is the process that stays. Each run is a `fork` of it, made ahead as a
`spare`. `caller` says which commands may share a keeper.
"""
