"""Private, but for their paths in the settings: one concern for each middleware."""
