"""Private: the places that articles are written to."""
