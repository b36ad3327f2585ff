"""Jobs: where they are stored, how they move from one state to the next, and the processes that do their work."""
