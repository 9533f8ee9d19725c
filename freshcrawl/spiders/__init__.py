"""Spiders. Put your own in this folder."""
