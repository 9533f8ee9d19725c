"""Private: reaching the database, its lock and its errors."""
