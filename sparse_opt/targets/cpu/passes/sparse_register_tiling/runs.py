"""Finds the short runs of a widened sum, which may be added up in f32 and widened once."""

from __future__ import annotations

from typing import NamedTuple

from sparse_opt.dialects import arith, scf
from sparse_opt.ir import f32
from sparse_opt.sparsifier.emit.scalars import WIDENED
from sparse_opt.targets._loops.kernels import is_counting, known_trips
from sparse_opt.targets.cpu.passes.sparse_register_tiling.nest import Nest

SHORT_SUM = 16
"""NumPy, too, adds up so many f32 one after another."""


class Runs(NamedTuple):
    loop: scf.ForOp
    length: int
    """So many of its iterations make a run."""
    addition: arith.AddFOp
    widening: arith.ExtFOp

    @staticmethod
    def of(nest: Nest) -> Runs | None:
        """For a nest that does `row += f64(term)`."""
        addition = nest.store.value.defined_by(arith.AddFOp)
        if addition is None:
            return None
        old, term = sorted(addition.operands, key=lambda v: isinstance(v.op, arith.ExtFOp))
        widening = term.defined_by(arith.ExtFOp)
        if not (widening and WIDENED in widening.attributes and widening.source.type is f32):
            return None
        if not (old.op and nest.reads_row(old.op) and old.has_one_use and term.has_one_use):
            return None
        length = SHORT_SUM
        for loop in nest.inner.ancestors():
            if not isinstance(loop, scf.ForOp) or not is_counting(loop):
                break
            trips = 1 if nest.band and loop is nest.band.loop else known_trips(loop)
            if loop is nest.outer or not trips or trips > length:
                return Runs(loop, length, addition, widening)
            length //= trips
        return None
