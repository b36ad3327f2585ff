"""What runs next on which host: the compiler, tags, blocks, handlers and the scheduler. Decisions, no I/O."""
