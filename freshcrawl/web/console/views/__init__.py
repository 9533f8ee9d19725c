"""Private: one module for each page of the console. They translate and call."""
