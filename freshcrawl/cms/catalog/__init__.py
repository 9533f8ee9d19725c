"""Private: the catalog, which holds one record for each article that the gate has judged."""
