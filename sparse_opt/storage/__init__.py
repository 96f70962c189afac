"""Builds the code that allocates, fills, sorts and reads sparse storage."""
