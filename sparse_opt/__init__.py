"""A sparse tensor compiler for MLIR's textual IR.

>>> module = sparse_opt.parse(text)
>>> sparse_opt.run_pipeline(module, "sparse-reinterpret-map,sparsification,cse")
>>> print(module)
"""

import importlib

TYPE_CHECKING = False  # Importing it from `typing` would delay the handling of Ctrl-C.
if TYPE_CHECKING:
    from sparse_opt.api import parse, run_pipeline
    from sparse_opt.ir import SparseOptError

__version__ = "0.1.0"
__all__ = ["SparseOptError", "parse", "run_pipeline"]

# Each name is imported on first use, so that a tool pays only for what it runs.
_HOMES = {
    "SparseOptError": "sparse_opt.ir",
    "parse": "sparse_opt.api",
    "run_pipeline": "sparse_opt.api",
}


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
        value = globals()[name] = getattr(importlib.import_module(_HOMES[name]), name)
        return value
