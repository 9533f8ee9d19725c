"""Private, but for their paths in the settings: the gate's layers as item pipelines."""
