"""Private: what an operator does to stored articles: audit, cleanup, sweep and review."""
