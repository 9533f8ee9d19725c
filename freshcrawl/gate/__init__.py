"""Private: the gate, which decides what becomes of each article, and its catalog."""
