"""From buffers to the llvm dialect, and from there to the text of LLVM IR.

Functions keep LLVM's ABI: a memref argument is passed as the fields of its descriptor, several
results come back in a struct, and `llvm.emit_c_interface` adds `_mlir_ciface_NAME`, which takes
pointers to descriptors. The code calls

- `malloc`, `realloc`, `free`, `puts`, `abort` and the functions of libm;
- `printI64`, `printU64`, `printF16`, `printBF16`, `printF32`, `printF64`, `printString`,
  `printOpen`, `printClose`, `printComma` and `printNewline`, for vector.print;
- `memrefCopy`, for copying unranked memrefs.
"""
