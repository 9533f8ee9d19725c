"""Private: when to revisit each page. All times are in days."""
