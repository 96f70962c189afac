"""--explain: what the passes decided for each kernel, and why."""
