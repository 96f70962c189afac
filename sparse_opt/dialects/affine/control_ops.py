"""Loops and conditionals whose bounds and conditions are affine."""

from __future__ import annotations

from sparse_opt.dialects.affine.directives import Application
from sparse_opt.dialects.affine.maps import Applied
from sparse_opt.dialects.affine.ranges import simplify_by_ranges, simplify_extremum
from sparse_opt.dialects.affine.scope import verify_inputs
from sparse_opt.ir import (
    IN_PLACE,
    AffineMap,
    Attr,
    Body,
    Folded,
    IntegerAttr,
    IntegerSet,
    Op,
    Operands,
    Results,
    Value,
    index,
)
from sparse_opt.ir.constraints import INDEX
from sparse_opt.ir.diagnostics import parenthesized
from sparse_opt.ir.traits import LOOP_LIKE, PURE, RECURSIVE_EFFECTS, TERMINATOR, has_parent


class YieldOp(
    Op,
    name="affine.yield",
    traits=[PURE, TERMINATOR, has_parent("affine.for", "affine.if", "affine.parallel")],
):
    syntax = "attr-dict ($values^ `:` type($values))?"
    values = Operands()

    def verify(self) -> None:
        parent = self.parent_op
        if parent is not None and self.operand_types != parent.result_types:
            given, expected = parenthesized(self.operand_types), parenthesized(parent.result_types)
            raise self.error(f"gives {given}, but its '{parent.name}' returns {expected}")


def verify_yields(op: Op) -> None:
    if not all(isinstance(block.last, YieldOp) for region in op.regions for block in region.blocks):
        raise op.error("must end each of its regions with 'affine.yield'")


class ForOp(Op, name="affine.for", traits=[RECURSIVE_EFFECTS, LOOP_LIKE]):
    lower_bound_map = Attr(AffineMap, key="lowerBoundMap")
    upper_bound_map = Attr(AffineMap, key="upperBoundMap")
    step = Attr(IntegerAttr, where=("a positive index", lambda s: s.type is index and s.value > 0))
    lower_bound_operands = Operands(INDEX)
    upper_bound_operands = Operands(INDEX)
    inits = Operands()
    outputs = Results()
    region = Body()

    @property
    def lower(self) -> Applied:
        """The loop starts at the largest of these results."""
        return Applied(self.lower_bound_map, self.lower_bound_operands)

    @property
    def upper(self) -> Applied:
        """The loop ends before the smallest of these results."""
        return Applied(self.upper_bound_map, self.upper_bound_operands)

    @property
    def indices(self) -> range | None:
        """The values of the induction variable, if the bounds are constant."""
        lower, upper = self.lower.constants(), self.upper.constants()
        return range(max(lower), min(upper), self.step.value) if lower and upper else None

    def verify(self) -> None:
        for bound in (self.lower, self.upper):
            verify_inputs(self, *bound)
            if not bound.map.results:
                raise self.error("needs at least one result in the map of each bound")
        carried = [value.type for value in self.inits]
        if carried != self.result_types:
            raise self.error(
                f"carries {parenthesized(carried)} but returns {parenthesized(self.result_types)}"
            )
        if self.region.entry.argument_types != [index, *carried]:
            raise self.error(f"needs a body with the arguments {parenthesized([index, *carried])}")
        verify_yields(self)

    def is_speculatable(self) -> bool:
        return True

    def fold(self) -> Folded:
        lower, upper = _simplest_bound(self.lower, largest=True), _simplest_bound(self.upper)
        changed = (lower, upper) != (self.lower, self.upper)
        if changed:
            self.lower_bound_map, self.lower_bound_operands = lower
            self.upper_bound_map, self.upper_bound_operands = upper
        return self._known_results() or (IN_PLACE if changed else None)

    def _known_results(self) -> list[Value] | None:
        """The results of a loop that never runs, or that only passes values on."""
        body, indices = self.region.entry, self.indices
        if indices is not None and not indices:
            return self.inits
        if body.first is not body.last:
            return None
        if indices and not indices[1:] and body.arguments[0] not in body.terminator.operands:
            first: dict[Value, Value] = dict(zip(body.arguments[1:], self.inits, strict=True))
            return [first.get(value, value) for value in body.terminator.operands]
        results = []
        for init, carried, value in zip(
            self.inits, body.arguments[1:], body.terminator.operands, strict=True
        ):
            if value is not carried and (indices is None or value.block is body):
                return None
            results.append(init if value is carried else value)
        return results


def _simplest_bound(bound: Applied, *, largest: bool = False) -> Applied:
    return simplify_extremum(simplify_by_ranges(bound.composed().canonical()), largest=largest)


class IfOp(Op, name="affine.if", traits=[RECURSIVE_EFFECTS]):
    syntax = (
        "application($condition, $inputs) (`->` result-types($outputs)^)? yielding($then_region)"
        " (`else` yielding($else_region)^)? attr-dict"
    )
    directives = (Application,)
    condition = Attr(IntegerSet)
    inputs = Operands(INDEX)
    outputs = Results()
    then_region = Body(terminator="affine.yield")
    else_region = Body("at most one", terminator="affine.yield")

    @property
    def constraints(self) -> Applied:
        """The left sides of the condition's constraints."""
        condition = self.condition
        sides = tuple(side for side, _ in condition.constraints)
        map = AffineMap(condition.dim_count, condition.symbol_count, sides)
        return Applied(map, list(self.operands))

    def verify(self) -> None:
        verify_inputs(self, self.condition, self.operands)
        if self.results and not self.else_region.blocks:
            raise self.error("has results, so it needs an else region")
        if any(block.arguments for region in self.regions for block in region.blocks):
            raise self.error("takes no arguments in its regions")
        verify_yields(self)

    def is_speculatable(self) -> bool:
        return True

    def fold(self) -> Folded:
        current = self.constraints
        has_applied = any(value.op and value.op.name == "affine.apply" for value in self.operands)
        simplest = (current.composed() if has_applied else current).canonical()
        if simplest == current:
            return None
        map, operands = simplest
        relations = [is_equality for _, is_equality in self.condition.constraints]
        constraints = tuple(zip(map.results, relations, strict=True))
        self.condition = IntegerSet(map.dim_count, map.symbol_count, constraints)
        self.set_operands(operands)
        return IN_PLACE
