"""Private: the frontier in Redis, for workers on any number of machines."""
