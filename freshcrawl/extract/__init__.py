"""Private: turns pages, feeds and sitemaps into articles and links, with no I/O and no clock."""
