"""Private: the gate over HTTP, and the console."""
