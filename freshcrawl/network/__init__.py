"""Private: where the crawler may connect."""
