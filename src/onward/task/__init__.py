"""One task on one host: conditions, loops, retries, delegation, async and time-outs."""
