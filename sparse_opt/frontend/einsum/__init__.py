"""`numpy.einsum` for operands that may be sparse.

public      the functions that users call
arguments   the two ways to write a call, and what a kernel depends on in an operand
elements    `dtype` and `casting`
axes        sizes, axes of size one, and `order`
semirings   `semiring`; only it loads the tracer
call        one kind of call: its kernel, and what is done before and after it
automatic   `format="auto"`
"""
