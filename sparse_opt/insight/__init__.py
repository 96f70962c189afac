"""Explanations of what the passes do, and checks that they do it right."""
