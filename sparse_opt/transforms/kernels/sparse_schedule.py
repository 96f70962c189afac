"""The sparse-schedule pass."""

from __future__ import annotations

from dataclasses import dataclass

from sparse_opt.algebra.choice import choose, order_by_blocks
from sparse_opt.algebra.completion import Policy
from sparse_opt.algebra.declined import Declined
from sparse_opt.algebra.loop_order import Preference
from sparse_opt.algebra.parallel import Strategy
from sparse_opt.algebra.schedule import Pins
from sparse_opt.dialects import linalg
from sparse_opt.formats import encoding_of
from sparse_opt.formats.long_dimensions import ALL_SHORT
from sparse_opt.ir import Op
from sparse_opt.passes import Pass, option
from sparse_opt.rewrite import Rewriter
from sparse_opt.sparsifier.origins import is_fresh
from sparse_opt.sparsifier.pins import check_pins, read_pins, write_pins
from sparse_opt.sparsifier.reader import KernelReader, is_sparse_kernel, why_unreadable
from sparse_opt.transforms.kernels.sparse_reinterpret_map.demapping import (
    demap_allocation,
    is_mapped,
)
from sparse_opt.transforms.kernels.sparse_reinterpret_map.kernels import demap_kernel


@dataclass(frozen=True)
class SparseSchedule(Pass, anchor="builtin.module"):
    """Write all choices about the loops of each sparse linalg.generic into its `schedule`.

    The parts that the attribute has already stay. A kernel on blocks first gets a loop for each
    level. One that needs sparse-legalize for more than copies is left as it is.
    """

    parallelization_strategy: Strategy = option(
        Strategy.NONE, "Which loops are parallel, unless their iterations would race."
    )
    loop_ordering_strategy: Preference = option(
        Preference.DEFAULT, "Which loop goes outside when the operands allow several."
    )
    optimize: bool = option(False, "Choose what is fastest, and not what mlir-opt does.")

    def run(self, op: Op) -> None:
        policy = Policy(
            self.parallelization_strategy,
            self.loop_ordering_strategy,
            self.optimize,
            fears_long_dimensions=self.optimize and ALL_SHORT not in op.attributes,
        )
        for kernel in op.find_all(linalg.StructuredOp):
            if not (is_sparse_kernel(kernel) and _complete(kernel, policy)):
                check_pins(kernel, policy)


def _complete(op: linalg.StructuredOp, policy: Policy) -> bool:
    if why_unreadable(op):
        return False
    encodings = filter(None, map(encoding_of, op.operand_types))
    if not all(encoding.is_permutation for encoding in encodings):
        kernel, pins = KernelReader(op).kernel, read_pins(op)
        if isinstance(choose(kernel, pins, policy), Declined):
            return False
        if order := order_by_blocks(kernel, pins, policy):
            write_pins(op, pins._replace(order=order))
        output = op.operands[-1]
        demap_kernel.rewrite(op, Rewriter.before(op), policy.preference)
        if output.op and is_fresh(output) and is_mapped(output):  # It has to stay fresh.
            demap_allocation.rewrite(output.op, Rewriter.before(output.op))
            op.set_operand(len(op.inputs), output)
    pins = read_pins(op)
    schedule = choose(KernelReader(op).kernel, pins, policy)
    if isinstance(schedule, Declined):
        return False
    write_pins(op, Pins(*schedule, pins.loops))
    return True
