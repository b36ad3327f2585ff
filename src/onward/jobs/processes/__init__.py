"""The processes that do a job's work. Nothing here imports the store."""
