"""A package for each dialect. Each loads on its first mention."""
