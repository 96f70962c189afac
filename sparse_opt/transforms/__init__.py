"""A module or package for each pass, named after its flag, in a folder for its purpose."""
