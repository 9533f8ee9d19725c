"""Private: connections to SQLite, MySQL and PostgreSQL, with their lock and their errors."""
