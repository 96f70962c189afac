"""Passes on linalg: into it, within it, and from it to dense loops."""
