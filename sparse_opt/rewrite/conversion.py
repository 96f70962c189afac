"""Converts ops to work on other types, where one value may become any number of values.

Ops are visited once, outermost and first ones first. A replaced op stays where it is until the end,
so a pattern sees its op with the original operands and types, and asks the rewriter for what they
have become:

@pattern(ToValuesOp)
def convert_values(op: ToValuesOp, rewriter: ConversionRewriter) -> Outcome:
    *_, values, _specifier = rewriter.converted(op.tensor)
    return rewriter.replace(op, values)

The ops that a pattern creates are converted in turn. Nothing is rolled back: a pattern that gives
`NoMatch` must not have changed anything. Where converted and unconverted ops meet, a
`builtin.unrealized_conversion_cast` is left.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from enum import Enum
from itertools import islice

from sparse_opt.ir import (
    Block,
    InsertionPoint,
    Op,
    Region,
    SparseOptError,
    Type,
    Value,
    after_definition,
    before,
    registry,
)
from sparse_opt.ir.core import OpT
from sparse_opt.ir.dominance import definitions_first, is_available
from sparse_opt.ir.folding import constant_op, fold_results
from sparse_opt.ir.traits import CONSTANT_LIKE
from sparse_opt.rewrite.patterns import REWRITTEN, NoMatch, Outcome, Pattern, PatternSet
from sparse_opt.rewrite.rewriter import Rewriter
from sparse_opt.rewrite.type_converter import TypeConverter

_CAST = "builtin.unrealized_conversion_cast"


class Legality(Enum):
    LEGAL = "legal"
    """The op is left alone."""
    TOLERATED = "tolerated"
    """The op is folded or converted if it can be."""
    ILLEGAL = "illegal"
    """The op has to be folded or converted."""


def convert_ops(
    root: Op,
    patterns: Iterable[Pattern] | PatternSet,
    types: TypeConverter,
    *,
    legality: Callable[[Op], Legality] | None = None,
    advice: Callable[[Op], str | None] | None = None,
) -> None:
    """Converts the ops inside `root`. By default those are illegal whose types change.

    For an illegal op that no pattern takes, `advice` ends the error: "run --sparsification first".
    """

    def by_types(op: Op) -> Legality:
        return Legality.LEGAL if types.keeps_types_of(op) else Legality.ILLEGAL

    indexed = patterns if isinstance(patterns, PatternSet) else PatternSet(patterns)
    ops = definitions_first(root)
    if ops:
        indexed.prepare(dict.fromkeys(map(type, ops)))
        driver = _Driver(before(ops[0]), types, indexed, legality or by_types, advice)
        for op in ops:
            driver.legalize(op)
        driver.finish()


class ConversionRewriter(Rewriter):
    """What a conversion pattern gets. A value may be replaced by values of any types."""

    def __init__(self, point: InsertionPoint, types: TypeConverter) -> None:
        super().__init__(point)
        self.types = types
        self._replacements: dict[Value, Sequence[Value]] = {}
        self._cast_to_target: dict[tuple[Value, ...], Sequence[Value]] = {}
        self._casts: list[Op] = []
        self._created: list[Op] = []
        self._replaced: dict[Op, None] = {}

    def converted(self, value: Value) -> list[Value]:
        """The values that stand for `value`, of the types that its type becomes."""
        wanted = self.types[value.type]
        values = self._current(value)
        if len(values) == 1 == len(wanted):
            if values[0].type is wanted[0]:
                return values
        elif not wanted:
            return []
        elif tuple([found.type for found in values]) == wanted:
            return values
        key = (value, *values)
        if key not in self._cast_to_target:
            self._cast_to_target[key] = self._cast(values or [value], wanted, value).results
        return list(self._cast_to_target[key])

    def converted_one(self, value: Value) -> Value:
        """For a value that is known to become exactly one."""
        (only,) = self.converted(value)
        return only

    def flattened(self, values: Iterable[Value]) -> list[Value]:
        """What all of `values` have become, in a row."""
        return [part for value in values for part in self.converted(value)]

    def replace_value(self, old: Value, new: Sequence[Value]) -> None:
        if len(new) != 1 or new[0] is not old:
            self._replacements[old] = tuple(new)

    def replace_uses(self, old: Value, new: Value, users: Iterable[Op] | None = None) -> Outcome:
        if users is not None:
            return super().replace_uses(old, new, users)
        self.replace_value(old, (new,))
        return REWRITTEN

    def replace_with_groups(self, op: Op, groups: Iterable[Sequence[Value]]) -> Outcome:
        """Replaces each result of `op` with any number of values."""
        for result, group in zip(op.results, groups, strict=True):
            self.replace_value(result, group)
        return self.erase(op)

    def replace_flattened(self, op: Op, values: Sequence[Value]) -> Outcome:
        """Replaces each result of `op` with as many of `values` as its type becomes."""
        rest = iter(values)
        groups = [list(islice(rest, len(self.types[result.type]))) for result in op.results]
        return self.replace_with_groups(op, groups)

    def convert_block(self, block: Block, groups: Iterable[Sequence[Type]] | None = None) -> None:
        """Gives `block` new arguments: for each old one, what its type becomes or its group."""
        originals, block.arguments = block.arguments, []
        groups = [self.types[a.type] for a in originals] if groups is None else groups
        for original, types in zip(originals, groups, strict=True):
            parts = [block.add_argument(type, original.loc) for type in types]
            self.replace_value(original, parts)

    def convert_region(self, region: Region) -> None:
        for block in region.blocks:
            if not self.types.keeps(block.argument_types):
                self.convert_block(block)

    def insert(self, op: OpT) -> OpT:
        block, following = self.point
        self._created.append(op)
        return block.insert(op, following)

    def clone(self, op: OpT, mapping: dict[Value, Value] | None = None) -> OpT:
        copy = self.insert(op.clone(mapping))
        self._created += copy.walk()[1:]
        return copy

    def _discard(self, op: Op) -> None:
        if any(result.users for result in op.results):
            self._replaced.update(dict.fromkeys(op.walk()))
        else:
            op.erase()

    def _current(self, value: Value) -> list[Value]:
        """Follows replacements to their end."""
        replacements = self._replacements
        if value not in replacements:
            return [value]
        found, pending = [], [*reversed(replacements[value])]
        while pending:
            value = pending.pop()
            if value in replacements:
                pending += reversed(replacements[value])
            else:
                found.append(value)
        return found

    def _cast(self, values: Sequence[Value], types: Sequence[Type], original: Value) -> Op:
        """Casts right after the last of `values`, so that every user of them can use it."""
        kind = registry.find_op(_CAST)
        assert kind is not None
        cast = kind(list(values), types, {}, loc=original.loc)
        block, following = _after_all(values) if values else after_definition(original)
        self._casts.append(cast)
        return block.insert(cast, following)


def _after_all(values: Sequence[Value]) -> InsertionPoint:
    last = values[0]
    for value in values[1:]:
        point = after_definition(last)
        if value.block is point.block:
            later = value.op is not None and (last.op is None or last.op.is_before(value.op))
        else:
            later = is_available(last, value.op or value.block.terminator)
        if later:
            last = value
    return after_definition(last)


class _Driver(ConversionRewriter):
    def __init__(
        self,
        point: InsertionPoint,
        types: TypeConverter,
        patterns: PatternSet,
        legality: Callable[[Op], Legality],
        advice: Callable[[Op], str | None] | None,
    ) -> None:
        super().__init__(point, types)
        self._patterns = patterns
        self._legality = legality
        self._advice = advice

    def legalize(self, first: Op) -> None:
        pending = [first]
        while pending:
            op = pending.pop()
            if op.erased or op.parent is None or op in self._replaced:
                continue
            legality = self._legality(op)
            if legality is Legality.LEGAL:
                continue
            self.point, self.loc = InsertionPoint(op.parent, op), op.loc
            folded = self._fold(op)
            if folded is None:
                outcome = self._apply_patterns(op)
                if isinstance(outcome, NoMatch) and legality is Legality.ILLEGAL:
                    raise self._refusal(op, outcome)
            elif folded is op:
                pending.append(op)
            if self._created:
                pending += reversed(self._created)
                self._created.clear()

    def _fold(self, op: Op) -> Op | Outcome | None:
        """Gives `op` if it changed in place, and None if it does not fold."""
        folded = None if CONSTANT_LIKE in op.traits else fold_results(op)
        if folded is None:
            return None
        if not folded:
            return op
        values = [
            found if isinstance(found, Value) else constant_op(found, result.type, op.loc).result
            for found, result in zip(folded, op.results, strict=True)
        ]
        constants = [
            v.op for v, found in zip(values, folded, strict=True) if v.op and v is not found
        ]
        if not all(
            self._patterns[type(c)] or self._legality(c) is Legality.LEGAL for c in constants
        ):
            return None
        for constant in constants:
            self.insert(constant)
        return self.replace(op, values)

    def _apply_patterns(self, op: Op) -> Outcome:
        outcome: Outcome = NoMatch("")
        candidates = self._patterns[type(op)]
        if candidates:
            # The casts of operands come in their order, whichever the pattern asks for first.
            for value in op.operands:
                self.converted(value)
        for candidate in candidates:
            outcome = candidate.rewrite(op, self)
            if outcome is REWRITTEN:
                break
        return outcome

    def _refusal(self, op: Op, outcome: NoMatch) -> SparseOptError:
        reason = f": {outcome.reason}" if outcome.reason else ""
        advice = self._advice(op) if self._advice else None
        return op.error(f"cannot be converted{reason}{f'; {advice}' if advice else ''}")

    def finish(self) -> None:
        """Erases the replaced ops, and connects the users that they have left."""
        for op in self._replaced:
            op.set_operands(())
        for old in self._replacements:
            if old.users:
                values = self._current(old)
                if len(values) != 1 or values[0].type is not old.type:
                    values = [self._cast(values, [old.type], old).result]
                old.replace_uses(values[0], reversed(old.users))
        reconcile_casts(self._casts)
        for op in self._replaced:
            for result in op.results:
                if result.users:
                    user = next(iter(result.users))
                    raise user.error(f"uses the result of '{op.name}', which has no conversion")
            if not op.erased:
                op.erase()


def reconcile_casts(casts: Sequence[Op]) -> None:
    """Bypasses those of `casts` that others undo, and erases those that nothing else needs."""
    for cast in casts:
        source = _cast_source(cast)
        if source is not None:
            for result, value in zip(cast.results, source, strict=True):
                result.replace_uses(value)
    dead = dict.fromkeys(casts)
    live = [c for c in casts if any(user not in dead for v in c.results for user in v.users)]
    for cast in live:
        if cast in dead:
            del dead[cast]
            live += [value.op for value in cast.operands if value.op]
    for cast in dead:
        cast.erase()


def _cast_source(cast: Op) -> Sequence[Value] | None:
    """The values of the cast's result types that a chain of casts started from, if any."""
    current, wanted, seen = cast, cast.result_types, set()
    while current.operand_types != wanted:
        seen.add(current)  # In a module, casts can form a cycle.
        previous = current.operands[0].op if current.operands else None
        if previous is None or previous.name != _CAST or list(previous.results) != current.operands:
            return None
        if previous in seen:
            return None
        current = previous
    return current.operands


def retype(op: Op, rewriter: ConversionRewriter, *, keep_attributes: bool = True) -> Outcome:
    """Rebuilds an op that merely passes values on, with its operands and types converted."""
    regions = [region.take() for region in op.regions]
    results = rewriter.types.flattened(op.result_types)
    copy = op.with_parts(op.operands, results, regions)
    if copy.declared.segmented:
        for field in copy.declared.operands:
            field.assign(copy, rewriter.flattened(field.values(op)))
    else:
        copy.set_operands(rewriter.flattened(op.operands))
    if not keep_attributes:
        for key in copy.discardable_attributes:
            del copy.attributes[key]
    for region in regions:
        rewriter.convert_region(region)
    return rewriter.replace_flattened(op, rewriter.insert(copy).results)
