"""Private: one record for each URL, and the queue of those that are to be fetched."""
