"""How a queued job comes to run, in a command, a server or a worker alike."""
