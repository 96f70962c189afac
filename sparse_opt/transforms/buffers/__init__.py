"""Passes that turn tensors into buffers, and free those."""
