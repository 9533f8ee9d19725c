"""Private: running a page's scripts. Imported only when a source has `render = true`."""
