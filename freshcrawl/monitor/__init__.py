"""Private: the health and activity of the sources, for `status`, `doctor` and the console."""
