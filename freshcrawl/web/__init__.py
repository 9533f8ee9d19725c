"""Private: the gate over HTTP, the metrics and the console."""
