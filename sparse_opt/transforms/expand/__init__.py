"""Passes that spell ops out in simpler ones."""
