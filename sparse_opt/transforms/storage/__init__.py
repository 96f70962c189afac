"""Passes that lower the other sparse ops, and sparse tensors to their arrays."""
