"""Private: `freshcrawl demo`."""
