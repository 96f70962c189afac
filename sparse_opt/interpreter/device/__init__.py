"""A GPU: memory apart from the host's, work that is queued, and grids of threads."""
