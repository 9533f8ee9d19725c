"""Private: the target that writes to a CMS's own tables, as a profile describes them."""
