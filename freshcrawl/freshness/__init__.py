"""Private: when to revisit each page. Only `policy` is public. All times are in days."""
