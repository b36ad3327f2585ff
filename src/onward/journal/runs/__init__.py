"""What each run did, kept so that it can be resumed.

A run and its resumes share one journal: a `sealed` file of `entries`. `history` says where it leaves each host, and
the `shelf` has the journals of plain runs.
"""
