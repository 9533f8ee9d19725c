"""Targets that are written to over HTTP: the REST API of WordPress, and publishing scripts."""
