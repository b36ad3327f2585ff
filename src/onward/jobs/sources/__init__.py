"""Where a job's files come from: the project folder, a snapshot of it, or a repository."""
