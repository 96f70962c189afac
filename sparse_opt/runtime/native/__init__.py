"""Native code: the JIT, the code that joins a kernel to Python, and the support that it calls.

The support is written in LLVM IR, in the .ll files here, which are compiled as one module.
"""
