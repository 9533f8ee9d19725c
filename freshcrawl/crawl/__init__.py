"""Private: a running crawl, from the lease of a page to its record."""
