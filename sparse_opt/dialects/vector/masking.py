"""`vector.mask`, which confines one op to some of its lanes."""

from __future__ import annotations

from sparse_opt.dialects.vector.memory import MASK
from sparse_opt.ir import Block, Body, Op, Operand, Operands, OptionalOperand, Results, VectorType
from sparse_opt.ir.diagnostics import Malformed, parenthesized
from sparse_opt.ir.traits import PURE, RECURSIVE_EFFECTS, TERMINATOR
from sparse_opt.syntax import Form, Printer, Reader, Tree


class YieldOp(Op, name="vector.yield", traits=[PURE, TERMINATOR]):
    syntax = "attr-dict ($values^ `:` type($values))?"
    values = Operands()


class MaskOp(Op, name="vector.mask", traits=[RECURSIVE_EFFECTS]):
    """An op can be masked if it has a `mask_type`."""

    mask = Operand(MASK)
    passthru = OptionalOperand()
    outputs = Results()
    region = Body()

    @property
    def body(self) -> Block:
        return self.region.entry

    @property
    def masked(self) -> Op | None:
        """The op in it, if it does more than yield."""
        return None if self.body.first is self.body.last else self.body.first

    def verify_regions(self) -> None:
        last, masked = self.body.last, self.masked
        if self.body.arguments or not isinstance(last, YieldOp) or (masked and masked.next != last):
            raise self.error("holds at most one op and a vector.yield, and takes no arguments")
        if last.operand_types != self.result_types:
            given = parenthesized(self.result_types)
            raise self.error(f"yields {parenthesized(last.operand_types)}, but gives {given}")
        if masked:
            self._verify_masked(masked, last)

    def _verify_masked(self, masked: Op, last: Op) -> None:
        wanted = getattr(masked, "mask_type", None)
        if wanted is None:
            raise self.error(f"cannot mask '{masked.name}'")
        if list(masked.results) != last.operands:
            raise self.error(f"must give the results of '{masked.name}'")
        if self.mask.type is not wanted:
            raise self.error(f"needs a mask of type {wanted}, not {self.mask.type}")
        if self.passthru and masked.name not in ("vector.transfer_read", "vector.gather"):
            raise self.error(f"cannot pass lanes through '{masked.name}'")
        if self.passthru and [self.passthru.type] != self.result_types:
            raise self.error(f"passes {self.passthru.type} through, and so must give that")


class Mask(Form, of=[MaskOp]):
    rule = "_vector_mask"

    def read(self, r: Reader, kind: type[Op], *parts: Tree) -> Op:
        mask, passthru, body, attributes, mask_type, results = parts
        types = results[0] if results else []
        if passthru and not (types and isinstance(types[0], VectorType)):
            raise Malformed("vector.mask passes lanes through only if it gives a vector")
        operands = r.value(mask, mask_type), passthru and r.value(passthru, types[0])
        region = r.region(body)
        block = region.blocks[-1] if region.blocks else region.insert(Block())
        if not isinstance(block.last, YieldOp):
            block.insert(YieldOp.create(block.last.results if block.last else (), loc=r.loc))
        return kind.create(*operands, results=types, attributes=attributes, regions=[region])

    def write(self, p: Printer, op: MaskOp) -> None:
        p.write(f" {p.names(op.operands)} {{ ")
        p.op_without_results(op.masked or op.body.terminator)
        p.write(f" }}{p.attributes(op)} : {p(op.mask.type)}")
        p.write(f" -> {p.types(op.results)}" if op.results else "")
