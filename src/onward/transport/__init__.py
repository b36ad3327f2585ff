"""The controller's end of the agents: starting them over ssh, sudo or su, and sending them requests."""
