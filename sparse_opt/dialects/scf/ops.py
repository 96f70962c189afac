"""Structured loops and branches."""

from __future__ import annotations

from collections.abc import Sequence

from sparse_opt.ir import (
    IN_PLACE,
    Attr,
    Block,
    BlockArgument,
    Bodies,
    Body,
    DenseArrayAttr,
    Flag,
    Folded,
    IntegerAttr,
    Op,
    Operand,
    Operands,
    Region,
    Results,
    Type,
    i64_array,
    index,
    note,
)
from sparse_opt.ir.attributes import wrap_signed
from sparse_opt.ir.constraints import BOOL, INDEX, SIGNLESS_INTEGER
from sparse_opt.ir.core import OpT
from sparse_opt.ir.diagnostics import parenthesized
from sparse_opt.ir.traits import LOOP_LIKE, PURE, RECURSIVE_EFFECTS, TERMINATOR, has_parent
from sparse_opt.syntax import Directive, Printer, Reader, Tree

_YIELDING = ("scf.for", "scf.if", "scf.while", "scf.execute_region", "scf.index_switch")


def _require_same(
    op: Op, what: str, given: Sequence[Type], to: str, wanted: Sequence[Type]
) -> None:
    if given != wanted:
        raise op.error(f"{what} {parenthesized(given)}, but {to} {parenthesized(wanted)}")


def _terminator(op: Op, block: Block, kind: type[OpT]) -> OpT:
    last = block.terminator
    if not isinstance(last, kind):
        raise op.error(f"needs its region to end in {kind.name}", note(last.loc, "it ends here"))
    return last


def _verify_yield(op: Op, block: Block, wanted: Sequence[Type]) -> None:
    last = _terminator(op, block, YieldOp)
    if last.operand_types != wanted:
        found = parenthesized(last.operand_types)
        message = f"needs {parenthesized(wanted)} from its region, which yields {found}"
        raise op.error(message, note(last.loc, "the yield is here"))


class YieldOp(Op, name="scf.yield", traits=[PURE, TERMINATOR, has_parent(*_YIELDING)]):
    syntax = "attr-dict ($values^ `:` type($values))?"
    values = Operands()


class ForOp(Op, name="scf.for", traits=[RECURSIVE_EFFECTS, LOOP_LIKE]):
    lower_bound = Operand(SIGNLESS_INTEGER | INDEX)
    upper_bound = Operand(SIGNLESS_INTEGER | INDEX)
    step = Operand(SIGNLESS_INTEGER | INDEX)
    init_args = Operands()
    unsigned_cmp = Flag(key="unsignedCmp")
    outputs = Results()
    region = Body()

    @property
    def body(self) -> Block:
        return self.regions[0].blocks[0]

    @property
    def induction_var(self) -> BlockArgument:
        return self.body.arguments[0]

    @property
    def region_iter_args(self) -> list[BlockArgument]:
        return self.body.arguments[1:]

    def verify_signature(self) -> None:
        counter, upper, step, *carried = self.operand_types
        if not counter is upper is step:
            raise self.error("needs one type for its bounds and its step")
        _require_same(self, "starts from", carried, "gives", self.result_types)

    def verify(self) -> None:
        passed = self.operand_types[2:]
        _require_same(self, "passes", passed, "its body takes", self.body.argument_types)

    def verify_regions(self) -> None:
        _verify_yield(self, self.body, self.result_types)

    def is_speculatable(self) -> bool:
        # With any other step the counter could wrap, and the loop never end.
        return self.step.constant_int == 1 and all(op.is_speculatable() for op in self.body)


class ConditionOp(Op, name="scf.condition", traits=[PURE, TERMINATOR, has_parent("scf.while")]):
    syntax = "`(` $condition `)` attr-dict ($args^ `:` type($args))?"
    condition = Operand(BOOL)
    args = Operands()


class WhileOp(Op, name="scf.while", traits=[RECURSIVE_EFFECTS, LOOP_LIKE]):
    inits = Operands()
    outputs = Results()
    before = Body()
    after = Body()

    @property
    def condition_op(self) -> ConditionOp:
        return _terminator(self, self.before.entry, ConditionOp)

    @property
    def yield_op(self) -> YieldOp:
        return _terminator(self, self.after.entry, YieldOp)

    def verify_regions(self) -> None:
        carried, results = self.operand_types, self.result_types
        passed = self.condition_op.operand_types[1:]
        _require_same(
            self, "starts from", carried, "its first region takes", self.before.entry.argument_types
        )
        _require_same(self, "has a condition that passes", passed, "gives", results)
        _require_same(
            self, "gives", results, "its second region takes", self.after.entry.argument_types
        )
        _verify_yield(self, self.after.entry, carried)


class IfOp(Op, name="scf.if", traits=[RECURSIVE_EFFECTS]):
    syntax = (
        "$condition (`->` result-list($outputs)^)? yielding($then_region)"
        " (`else` yielding($else_region)^)? attr-dict"
    )
    condition = Operand(BOOL)
    outputs = Results()
    then_region = Body(terminator="scf.yield")
    else_region = Body("at most one", terminator="scf.yield")

    @property
    def then_block(self) -> Block:
        return self.then_region.entry

    @property
    def else_block(self) -> Block | None:
        return next(iter(self.else_region.blocks), None)

    def verify(self) -> None:
        if self.results and self.else_block is None:
            raise self.error("gives results, so it needs an else region")

    def verify_regions(self) -> None:
        _verify_alternatives(self)

    def is_speculatable(self) -> bool:
        return all(op.is_speculatable() for op in self.children())

    def fold(self) -> Folded:
        """Swaps the branches of `if not c`."""
        negation = self.condition.op
        if self.else_block is None or negation is None or negation.name != "arith.xori":
            return None
        if negation.operands[1].constant_int != 1:
            return None
        self.condition = negation.operands[0]
        self.regions = self.regions[::-1]
        return IN_PLACE


def _verify_alternatives(op: Op) -> None:
    for region in op.regions:
        for block in region.blocks:
            if block.arguments:
                raise op.error("cannot have block arguments")
            _verify_yield(op, block, op.result_types)


class ParallelOp(Op, name="scf.parallel", traits=[RECURSIVE_EFFECTS, LOOP_LIKE]):
    lower_bound = Operands(INDEX)
    upper_bound = Operands(INDEX)
    step = Operands(INDEX)
    init_vals = Operands()
    outputs = Results()
    region = Body()

    @property
    def body(self) -> Block:
        return self.region.entry

    @property
    def induction_vars(self) -> list[BlockArgument]:
        return self.body.arguments

    @property
    def reduce_op(self) -> ReduceOp:
        return _terminator(self, self.body, ReduceOp)

    def verify(self) -> None:
        rank = len(self.step)
        if not rank or not len(self.lower_bound) == len(self.upper_bound) == rank:
            raise self.error("needs at least one dimension, each with two bounds and a step")
        if any(isinstance(s.constant, IntegerAttr) and s.constant.value <= 0 for s in self.step):
            raise self.error("needs its steps to be positive")
        _require_same(self, "passes", [index] * rank, "its body takes", self.body.argument_types)
        initial = [value.type for value in self.init_vals]
        _require_same(self, "starts from", initial, "gives", self.result_types)

    def verify_regions(self) -> None:
        _require_same(self, "reduces", self.reduce_op.operand_types, "gives", self.result_types)


class ReduceOp(
    Op, name="scf.reduce", traits=[TERMINATOR, RECURSIVE_EFFECTS, has_parent("scf.parallel")]
):
    syntax = "(`(` $values^ `:` type($values) `)`)? $reductions attr-dict"
    values = Operands()
    reductions = Bodies()

    def verify_regions(self) -> None:
        if len(self.regions) != len(self.operands):
            raise self.error("needs one region for each operand")
        for value, region in zip(self.operands, self.regions, strict=True):
            taken = region.entry.argument_types
            _require_same(self, "combines", [value.type] * 2, "its region takes", taken)
            last = _terminator(self, region.entry, ReduceReturnOp)
            _require_same(last, "gives", last.operand_types, "reduces", [value.type])


class ReduceReturnOp(
    Op, name="scf.reduce.return", traits=[PURE, TERMINATOR, has_parent("scf.reduce")]
):
    syntax = "$value attr-dict `:` type($value)"
    value = Operand()


class ExecuteRegionOp(Op, name="scf.execute_region", traits=[RECURSIVE_EFFECTS]):
    syntax = "(`->` result-types($outputs)^)? (`no_inline` $no_inline^)? $region attr-dict"
    no_inline = Flag()
    outputs = Results()
    region = Body("any")

    def verify_regions(self) -> None:
        if not self.region.blocks or self.region.entry.arguments:
            raise self.error("needs an entry block without arguments")
        for block in self.region.blocks:
            if isinstance(block.last, YieldOp):
                _verify_yield(self, block, self.result_types)


class _Cases(Directive):
    rule = "scf_cases"

    def read(self, r: Reader, cases: Tree) -> tuple[DenseArrayAttr, list[Tree]]:
        return i64_array(wrap_signed(number, 64) for number, _ in cases), [t for _, t in cases]

    def write(self, p: Printer, numbers: DenseArrayAttr, regions: Sequence[Region]) -> str:
        for number, region in zip(numbers.values, regions, strict=True):
            p.write(f"\n{p.indent}case {number} ")
            p.region(region)
        return ""


class IndexSwitchOp(Op, name="scf.index_switch", traits=[RECURSIVE_EFFECTS]):
    syntax = (
        "$arg attr-dict (`->` type($outputs)^)? cases($cases, $case_regions)"
        " `\\n` `` `default` yielding($default_region)"
    )
    directives = (_Cases,)
    arg = Operand(INDEX)
    cases = Attr(DenseArrayAttr)
    outputs = Results()
    default_region = Body(terminator="scf.yield")
    case_regions = Bodies(terminator="scf.yield")

    def verify_regions(self) -> None:
        if not len(self.case_regions) == len(self.cases.values) == len(set(self.cases.values)):
            raise self.error("needs one region for each case, and each case only once")
        _verify_alternatives(self)
