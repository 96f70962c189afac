"""Passes that prepare sparse kernels, schedule them, and turn them into loops."""
