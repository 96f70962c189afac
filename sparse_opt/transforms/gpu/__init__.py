"""Passes on the gpu dialect, and those that make it."""
