"""Chooses the kernels of a program, their order and their formats by cost. No IR here."""
