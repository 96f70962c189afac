"""Builds the loops that a plan describes."""
