"""A module or package for each pass, named after its flag."""
