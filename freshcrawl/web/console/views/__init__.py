"""Private: the console's pages. A view reads a request, does its work and renders a template."""
