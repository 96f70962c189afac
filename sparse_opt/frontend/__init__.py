"""`jit`: traces a function of NumPy and SciPy operands into linalg, and compiles that."""
