"""Turns kernels on sparse tensors into loops: `plan` decides, and `emit` builds."""
