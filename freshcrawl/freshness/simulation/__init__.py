"""Private: replaying a trace of changes under a policy."""
