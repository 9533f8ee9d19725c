"""Private: what an operator does to a table: audit, clean up, sweep and review."""
