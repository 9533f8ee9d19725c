"""Private: the CMS database, with the writer of its tables, the catalog and the gate."""
