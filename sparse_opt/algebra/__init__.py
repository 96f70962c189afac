"""Kernels and their schedules as plain values. Nothing here reads or builds an op."""
