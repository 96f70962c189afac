"""Operands and results as NumPy and SciPy values. Nothing here needs the JIT."""
