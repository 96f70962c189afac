"""Passes that simplify IR of any dialect."""
