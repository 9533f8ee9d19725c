"""Private: the frontier in one SQLite file, for the runs of one machine."""
