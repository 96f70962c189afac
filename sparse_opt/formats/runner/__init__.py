"""What LLVM's runtime libraries print, draw and decode. The JIT and the interpreter share it."""
