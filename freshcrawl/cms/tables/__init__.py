"""Private: the CMS's own tables, read and written through a profile."""
