"""Private: the console, rendered on the server in English and Chinese."""
