"""Private, but for their paths in the settings: the gate's layers, images and Redis output."""
