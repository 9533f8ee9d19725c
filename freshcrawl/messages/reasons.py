"""Why the gate decided as it did. The catalog stores these codes."""
