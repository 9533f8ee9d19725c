"""Private: settings and source files, read and checked."""
