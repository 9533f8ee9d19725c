"""Private: how a worker gets its pages, and how requests become pages."""
