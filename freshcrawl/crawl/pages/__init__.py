"""Private: reading responses under a source's rules."""
