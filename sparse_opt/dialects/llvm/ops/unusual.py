"""Instructions that C and C++ bring: exceptions, computed jumps, fences and inline assembly."""

from __future__ import annotations

from collections.abc import Sequence

from sparse_opt.dialects.cf.forms import read_edge, spell_edge
from sparse_opt.dialects.llvm.attributes import NO_TAIL_CALL, ORDERINGS, TailCallKind
from sparse_opt.dialects.llvm.ops.bases import SYNCSCOPE, HasFastMath, keyword_attr
from sparse_opt.dialects.llvm.ops.calls import (
    SHOWN_IN_CALLS,
    HasBundles,
    HasMarkedArguments,
    read_bundles,
    read_call_types,
    spell_bundles,
    spell_call_types,
)
from sparse_opt.dialects.llvm.ops.control import CallingOp
from sparse_opt.dialects.llvm.ops.forms import Call
from sparse_opt.dialects.llvm.records import record_directive
from sparse_opt.dialects.llvm.types import POINTER, VALUE, ArrayType, TokenType
from sparse_opt.ir import (
    UNIT,
    ArrayAttr,
    Attr,
    Attribute,
    DenseArrayAttr,
    Flag,
    IntegerAttr,
    Op,
    Operand,
    Operands,
    OptionalAttr,
    OptionalResult,
    Result,
    StringAttr,
    Successor,
    Successors,
    Value,
    i32_array,
)
from sparse_opt.ir.constraints import exactly
from sparse_opt.ir.traits import PURE, TERMINATOR
from sparse_opt.syntax import Form, Printer, Reader, Tree


class FenceOp(Op, name="llvm.fence"):
    syntax = f"{SYNCSCOPE} $ordering attr-dict"
    syncscope = OptionalAttr(StringAttr)
    ordering = keyword_attr(ORDERINGS)

    def verify_signature(self) -> None:
        if self.ordering.value < ORDERINGS.index("acquire"):
            raise self.error("must be acquire, release, acq_rel or seq_cst")


class VaArgOp(Op, name="llvm.va_arg"):
    syntax = "$list attr-dict `:` functional-type($list, $res)"
    list = Operand(POINTER)
    res = Result(VALUE)


class NoneTokenOp(Op, name="llvm.mlir.none", traits=[PURE]):
    syntax = "attr-dict `:` type($res)"
    res = Result(exactly(TokenType()))


class InlineAsmOp(Op, name="llvm.inline_asm"):
    syntax = (
        "(`has_side_effects` $has_side_effects^)? (`is_align_stack` $is_align_stack^)?"
        " (`tail_call_kind` `=` $tail_call_kind^)? (`asm_dialect` `=` $asm_dialect^)?"
        " (`operand_attrs` `=` $operand_attrs^)? attr-dict $asm_string `,` $constraints"
        " $arguments `:` functional-type($arguments, $res)"
    )
    asm_string = Attr(StringAttr)
    constraints = Attr(StringAttr)
    has_side_effects = Flag()
    is_align_stack = Flag()
    tail_call_kind = Attr(TailCallKind, default=NO_TAIL_CALL)
    asm_dialect = OptionalAttr(IntegerAttr, cases=("att", "intel"))
    operand_attrs = OptionalAttr(ArrayAttr)
    arguments = Operands(VALUE)
    res = OptionalResult(VALUE)


class CallIntrinsicOp(HasBundles, HasMarkedArguments, HasFastMath, name="llvm.call_intrinsic"):
    intrin = Attr(StringAttr, where=("a name after 'llvm.'", lambda a: a.value.startswith("llvm.")))
    arguments = Operands(VALUE)
    op_bundle_operands = Operands()
    res = OptionalResult(VALUE)


class CallIntrinsic(Form, of=[CallIntrinsicOp]):
    rule = 'STRING "(" [values] ")" [llvm_bundles] [DICTIONARY] ":" llvm_call_types'

    def read(self, r: Reader, kind: type[Op], *parts: Tree) -> Op:
        name, uses, bundles, attributes, types = parts
        signature = read_call_types(types)
        bundled, tags = read_bundles(r, bundles)
        named = {"intrin": StringAttr(name), **tags, **signature.attributes, **(attributes or {})}
        arguments = r.values(uses, signature.inputs)
        return kind.create(arguments, bundled, results=signature.results, attributes=named)

    def write(self, p: Printer, op: CallIntrinsicOp) -> None:
        p.write(f" {op.intrin}({p.names(op.arguments)}){spell_bundles(p, op)}")
        p.write(p.attributes(op, "intrin", *SHOWN_IN_CALLS))
        p.write(f" : {spell_call_types(p, op, op.arguments)}")


class InvokeOp(CallingOp, name="llvm.invoke", traits=[TERMINATOR]):
    """A call that goes on at its second successor if the callee throws."""

    branch_weights = OptionalAttr(DenseArrayAttr)
    callee_operands = Operands(VALUE)
    normal_dest_operands = Operands()
    unwind_dest_operands = Operands()
    op_bundle_operands = Operands()
    normal_dest = Successor("normal_dest_operands")
    unwind_dest = Successor("unwind_dest_operands")

    def verify(self) -> None:
        super().verify()
        if not isinstance(self.unwind_dest.first, LandingpadOp):
            raise self.error("must unwind to a block that starts with llvm.landingpad")


InvokeOp.syntax = Call()


class LandingpadOp(Op, name="llvm.landingpad"):
    """An operand is a type of exception to catch, or an array of those to let through."""

    cleanup = Flag()
    clauses = Operands(VALUE)
    res = Result(VALUE)

    def verify(self) -> None:
        if not (self.cleanup or self.clauses):
            raise self.error("needs 'cleanup', or something to catch")
        if not any("personality" in op.attributes for op in self.ancestors()):
            raise self.error("must stand in a function that has a personality")


class Landingpad(Form, of=[LandingpadOp]):
    rule = "_llvm_landingpad"

    def read(self, r: Reader, kind: type[Op], *parts: Tree) -> Op:
        cleanup, *clauses, attributes, type = parts
        operands = [r.value(use, its_type) for _, use, its_type in clauses]
        named = {"cleanup": UNIT if cleanup else None, **(attributes or {})}
        return kind.create(operands, results=[type], attributes=named)

    def write(self, p: Printer, op: LandingpadOp) -> None:
        p.write(" cleanup" * op.cleanup)
        for value in op.clauses:
            word = "filter" if isinstance(value.type, ArrayType) else "catch"
            p.write(f" ({word} {p.typed_names([value])})")
        p.write(f"{p.attributes(op, 'cleanup')} : {p(op.res.type)}")


class ResumeOp(Op, name="llvm.resume", traits=[TERMINATOR]):
    syntax = "$value attr-dict `:` type($value)"
    value = Operand(VALUE)


class BlockTagOp(Op, name="llvm.blocktag"):
    syntax = "record($tag) attr-dict"
    directives = (record_directive("blocktag"),)
    tag = Attr(Attribute)


class BlockAddressOp(Op, name="llvm.blockaddress", traits=[PURE]):
    syntax = "record($block_addr) attr-dict `:` type($res)"
    directives = (record_directive("blockaddress"),)
    block_addr = Attr(Attribute)
    res = Result(POINTER)


class IndirectBrOp(Op, name="llvm.indirectbr", traits=[PURE, TERMINATOR]):
    segments = Attr(DenseArrayAttr, key="indbr_operand_segments")
    addr = Operand(POINTER)
    passed = Operands()
    destinations = Successors()

    def verify_signature(self) -> None:
        sizes = self.segments.values
        if len(sizes) != len(self.successors) or sum(map(abs, sizes)) != len(self.passed):
            raise self.error("needs one list of operands for each destination")

    def _span(self, successor: int) -> slice:
        sizes = self.segments.values
        return slice(sum(sizes[:successor]), sum(sizes[: successor + 1]))

    def successor_operands(self, successor: int) -> Sequence[Value]:
        return self.passed[self._span(successor)]

    def set_successor_operands(self, successor: int, values: Sequence[Value]) -> None:
        operands, sizes = self.passed, list(self.segments.values)
        operands[self._span(successor)], sizes[successor] = values, len(values)
        self.passed, self.segments = operands, i32_array(sizes)


class IndirectBr(Form, of=[IndirectBrOp]):
    rule = 'VALUE ":" TYPE "," "[" (successor ("," successor)*)? "]" [DICTIONARY]'

    def read(self, r: Reader, kind: type[Op], *parts: Tree) -> Op:
        address, type, *trees, attributes = parts
        edges = [read_edge(r, tree) for tree in trees]
        sizes = i32_array(len(values) for _, values in edges)
        return kind.create(
            r.value(address, type),
            [value for _, values in edges for value in values],
            attributes={**(attributes or {}), "indbr_operand_segments": sizes},
            successors=[block for block, _ in edges],
        )

    def write(self, p: Printer, op: IndirectBrOp) -> None:
        lines = [f"\n{p.indent}{spell_edge(p, op, n)}" for n in range(len(op.successors))]
        listed = f"{','.join(lines)}\n{p.indent}" if lines else ""
        attributes = p.attributes(op, "indbr_operand_segments")
        p.write(f" {p.typed_names([op.addr])}, [{listed}]{attributes}")
