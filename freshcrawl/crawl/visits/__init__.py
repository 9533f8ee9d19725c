"""Private: a page's visit, from its first request to its record."""
