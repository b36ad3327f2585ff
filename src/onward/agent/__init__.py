"""The program that runs on each host: standard library only, Python 3.9.

The controller sends these sources over the link at every start, so both ends always speak the same protocol.
`server` reads requests and never runs a module itself; a `worker` forked from it does.
"""
