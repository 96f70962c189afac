"""The sparse-decompose pass."""

from __future__ import annotations

import importlib

from sparse_opt.ir import Op
from sparse_opt.passes import Pass

_OPS = {
    "layers": ("linalg.softmax", "linalg.pack", "linalg.unpack", "tensor.gather", "tensor.scatter"),
    "loops": (
        *("scf.forall", "affine.parallel", "affine.vector_load", "affine.vector_store"),
        *("affine.prefetch", "affine.dma_start", "affine.dma_wait"),
    ),
    "buffers": (
        *("bufferization.clone", "bufferization.dealloc", "memref.distinct_objects"),
        *("memref.dma_start", "memref.dma_wait"),
    ),
    "models": ("ml_program.global", "ml_program.func", "ml_program.subgraph", "ml_program.token"),
}
"""The module whose `decompose` takes each op. It is imported only for a program that has one."""
_WINOGRAD = "linalg.winograd_"


class SparseDecompose(Pass, anchor="builtin.module"):
    """Spell out the ops that no later step of --sparsifier takes, in those that they do.

    These are softmax, pack, unpack, gather and scatter; scf.forall and affine.parallel; clones,
    conditional frees and DMA; and the globals and functions of ml_program.
    """

    def run(self, op: Op) -> None:
        names = {inner.name for inner in op.walk()}
        if any(name.startswith(_WINOGRAD) for name in names):
            found = next(inner for inner in op.walk() if inner.name.startswith(_WINOGRAD))
            raise found.error("can be read and printed, but not compiled; use the convolution")
        for module, ops in _OPS.items():
            if not names.isdisjoint(ops):
                importlib.import_module(f"{__name__}.{module}").decompose(op)
                names = {inner.name for inner in op.walk()}
