"""A region that one lane runs for its whole subgroup, on vectors that the lanes share out."""

from __future__ import annotations

import math
from collections.abc import Sequence

from sparse_opt.dialects.gpu.collectives import YieldOp
from sparse_opt.ir import (
    Attr,
    Body,
    IntegerAttr,
    Op,
    Operand,
    Operands,
    Results,
    Type,
    VectorType,
    index,
)
from sparse_opt.ir.constraints import INDEX
from sparse_opt.ir.diagnostics import parenthesized
from sparse_opt.ir.traits import RECURSIVE_EFFECTS
from sparse_opt.syntax import Dictionary, Form, Printer, Reader, Token, Tree


def _is_shared_out(whole: Type, part: Type, lanes: int) -> bool:
    if whole is part:
        return True
    if not isinstance(whole, VectorType) or not isinstance(part, VectorType):
        return False
    if whole.rank != part.rank or whole.element is not part.element:
        return False
    ratios = list(map(divmod, whole.shape, part.shape))
    return not any(rest for _, rest in ratios) and math.prod(n for n, _ in ratios) == lanes


class WarpExecuteOnLane0Op(Op, name="gpu.warp_execute_on_lane_0", traits=[RECURSIVE_EFFECTS]):
    lane = Operand(INDEX)
    inputs = Operands()
    warp_size = Attr(IntegerAttr)
    outputs = Results()
    body = Body()

    def verify_regions(self) -> None:
        end = self.body.entry.last
        if not isinstance(end, YieldOp):
            raise self.error("needs its body to end in gpu.yield")
        self._verify_shared_out(self.body.entry.argument_types, self.operand_types[1:])
        self._verify_shared_out(end.operand_types, self.result_types)

    def _verify_shared_out(self, inside: Sequence[Type], outside: Sequence[Type]) -> None:
        lanes = self.warp_size.value
        pairs = zip(inside, outside, strict=False)
        if len(inside) != len(outside) or not all(_is_shared_out(*pair, lanes) for pair in pairs):
            whole, part = parenthesized(inside), parenthesized(outside)
            raise self.error(f"cannot share out {whole} among {lanes} lanes as {part}")


class WarpExecute(Form, of=[WarpExecuteOnLane0Op]):
    rule = "_gpu_warp_execute"

    def read(
        self,
        r: Reader,
        kind: type[Op],
        lane: Token,
        warp_size: int,
        inputs: Tree | None,
        results: list[Type] | None,
        body: Tree,
        attributes: Dictionary,
    ) -> Op:
        return kind.create(
            r.value(lane, index),
            r.typed_values(inputs),
            results=results or (),
            attributes={**(attributes or {}), "warp_size": IntegerAttr(warp_size)},
            regions=[r.region(body, terminator=YieldOp)],
        )

    def write(self, p: Printer, op: WarpExecuteOnLane0Op) -> None:
        p.write(f"({p.name(op.lane)})[{op.warp_size.value}]")
        p.write(f" args({p.typed_names(op.inputs)})" if op.inputs else "")
        p.write(f" -> ({p.types(op.results)}) " if op.results else " ")
        p.region(op.body, terminator=bool(op.results))
        p.write(p.attributes(op, "warp_size"))
