"""`onward serve`: who may do what, and the HTTP routes over the logic that the commands use."""
