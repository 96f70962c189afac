"""A sparse tensor compiler for MLIR's textual IR.

>>> module = sparse_opt.parse(text)
>>> sparse_opt.run_pipeline(module, "sparse-reinterpret-map,sparsification,cse")
>>> print(module)
>>> y = sparse_opt.compile(text, entry="spmv")(A, x, numpy.zeros(n))
>>> y = sparse_opt.einsum("ij,j->i", A, x)
"""

import importlib

from sparse_opt.forks import delaying_forks as _delaying_forks

TYPE_CHECKING = False  # Importing it from `typing` would delay the handling of Ctrl-C.
if TYPE_CHECKING:
    from sparse_opt.api import parse, run_pipeline
    from sparse_opt.frontend.einsum.public import einsum, einsum_ir
    from sparse_opt.frontend.public import fori_loop, jit, while_loop
    from sparse_opt.ir import SparseOptError
    from sparse_opt.runtime.public import Kernel, SparseTensor, compile, to_device

__version__ = "0.1.0"
__all__ = [
    "Kernel",
    "SparseOptError",
    "SparseTensor",
    "compile",
    "einsum",
    "einsum_ir",
    "fori_loop",
    "jit",
    "parse",
    "run_pipeline",
    "to_device",
    "while_loop",
]

# Each name is imported on first use, so that a tool pays only for what it runs.
_HOMES = {
    "SparseOptError": "sparse_opt.ir",
    "parse": "sparse_opt.api",
    "run_pipeline": "sparse_opt.api",
    **dict.fromkeys(["fori_loop", "jit", "while_loop"], "sparse_opt.frontend.public"),
    **dict.fromkeys(["einsum", "einsum_ir"], "sparse_opt.frontend.einsum.public"),
    **dict.fromkeys(
        ["Kernel", "SparseTensor", "compile", "to_device"], "sparse_opt.runtime.public"
    ),
}


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
        with _delaying_forks():
            value = globals()[name] = getattr(importlib.import_module(_HOMES[name]), name)
        return value
