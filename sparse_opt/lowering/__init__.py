"""From buffers to the llvm dialect, and from there to the text of LLVM IR.

Functions keep LLVM's ABI: a memref argument is passed as the fields of its descriptor, several
results come back in a struct, and `llvm.emit_c_interface` adds `_mlir_ciface_NAME`, which takes
pointers to descriptors. The code calls

- `malloc`, `realloc`, `free`, `puts`, `abort` and the functions of libm;
- `printI64`, `printU64`, `printF16`, `printBF16`, `printF32`, `printF64`, `printString`,
  `printOpen`, `printClose`, `printComma` and `printNewline`, for vector.print;
- `memrefCopy`, for copying unranked memrefs.
"""

from sparse_opt.lowering.driver import lower_to_llvm
from sparse_opt.lowering.llvm_ir import to_llvm_ir
from sparse_opt.lowering.program import LoweringOptions
from sparse_opt.lowering.types import llvm_type

__all__ = ["LoweringOptions", "llvm_type", "lower_to_llvm", "to_llvm_ir"]
