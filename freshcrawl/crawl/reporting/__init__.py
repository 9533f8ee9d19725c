"""Private: what a crawl counts, logs and shows."""
