"""Private: the built-in revisit policies. Choose them by name."""
