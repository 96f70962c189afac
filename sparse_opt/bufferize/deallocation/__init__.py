"""Frees buffers as mlir-opt does: at the end of each block, by `bufferization.dealloc`.

`ownership` inserts these ops, `simplification` spares those checks for aliases whose outcome
`origins` can tell, and `lowering` turns the rest into comparisons of pointers. Unlike `freeing`,
it holds each function to a convention: it frees no argument, and its caller frees every result.
"""
