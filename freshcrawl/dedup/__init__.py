"""Private: what makes two articles the same. Pure: no database, clock or network."""
