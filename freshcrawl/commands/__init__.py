"""Private: one module for each command. Scrapy imports them all at every start."""
