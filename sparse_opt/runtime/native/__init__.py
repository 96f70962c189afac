"""Native code: the JIT, the code that joins a kernel to Python, and the support that it calls.

The support is written in LLVM IR, in the .ll files here, which are compiled as one module. It has
linux.ll or darwin.ll for all that differs between the systems.
"""

from sparse_opt.runtime.native.platforms import system

system()  # Elsewhere, the modules here could not even be imported.
