"""Passes that turn a fault at run time into an error."""
