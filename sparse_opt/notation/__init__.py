"""Short notations for kernels and formats: einsum's subscripts, and names such as `csr`."""
