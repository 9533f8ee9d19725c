"""Private: how the sources are doing, for `status`, `doctor` and the console."""
