"""A module or package for each pass for CPUs, named after its flag."""
