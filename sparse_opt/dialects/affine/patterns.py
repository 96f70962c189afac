"""Canonicalization of affine ops."""

from __future__ import annotations

from sparse_opt.dialects.affine.builders import apply
from sparse_opt.dialects.affine.control_ops import IfOp
from sparse_opt.dialects.affine.maps import Applied
from sparse_opt.dialects.affine.ops import AccessOp, ApplyOp, ExtremumOp, LoadOp, MapOp
from sparse_opt.dialects.affine.ranges import simplify_by_ranges
from sparse_opt.ir import AffineConstant, DenseElementsAttr, Region, SymbolRefAttr, index
from sparse_opt.ir.affine_simplify import ONE, from_linear_terms, linear_terms
from sparse_opt.ir.symbols import SymbolTables
from sparse_opt.rewrite import NoMatch, Outcome, Rewriter, pattern, patterns_in


def _rebuild(op: MapOp, applied: Applied, rewriter: Rewriter) -> Outcome:
    if applied == Applied.of(op):
        return NoMatch("the map is as simple as this pattern makes it")
    attributes = {"map": applied.map}
    value = rewriter.value(type(op), applied.operands, type=index, attributes=attributes)
    return rewriter.replace(op, value)


def _simplest(applied: Applied) -> Applied:
    return simplify_by_ranges(applied.composed().canonical())


@pattern(LoadOp)
def load_of_constant(op: LoadOp, rewriter: Rewriter) -> Outcome:
    getter = op.memref.op
    name = getter.attributes["name"] if getter and getter.name == "memref.get_global" else None
    target = SymbolTables().lookup(op, name) if isinstance(name, SymbolRefAttr) else None
    contents = target.attributes.get("initial_value") if target else None
    if not (target and "constant" in target.attributes and isinstance(contents, DenseElementsAttr)):
        return NoMatch("the buffer is not a constant")
    flat = 0
    for subscript, size in zip(op.map.results, contents.type.shape, strict=True):
        if isinstance(subscript, AffineConstant) and 0 <= subscript.value < size:
            flat = flat * size + subscript.value
        elif not contents.is_splat:
            return NoMatch("the element is not known")
    return rewriter.replace(op, rewriter.constant(contents.element(flat), op.value.type))


@pattern(AccessOp)
def compose_subscripts(op: AccessOp, rewriter: Rewriter) -> Outcome:
    current = Applied(op.map, op.indices)
    simplest = _simplest(current)
    if simplest == current:
        return NoMatch("the subscripts are in their simplest form")
    op.map, op.indices = simplest
    return rewriter.modified(op)


@pattern(ExtremumOp)
def extremum_of_one(op: ExtremumOp, rewriter: Rewriter) -> Outcome:
    if len(op.map.results) != 1:
        return NoMatch("there are several results")
    return rewriter.replace(op, apply(rewriter, op.map, op.operands))


@pattern(ExtremumOp)
def drop_repeated_results(op: ExtremumOp, rewriter: Rewriter) -> Outcome:
    return _rebuild(op, Applied.of(op).with_results(dict.fromkeys(op.map.results)), rewriter)


@pattern(ExtremumOp)
def merge_extrema(op: ExtremumOp, rewriter: Rewriter) -> Outcome:
    """min(a, min(b, c)) is min(a, b, c)."""
    applied = Applied.of(op)
    inner = {n: found for n, v in applied.inputs.items() if (found := v.defined_by(type(op)))}
    results = [result for result in op.map.results if result not in inner]
    dims, symbols = applied.dims, applied.symbols
    for result in op.map.results:
        if result in inner:
            results += Applied.of(inner[result]).appended_to(dims, symbols)
    return _rebuild(op, Applied.join(results, dims, symbols), rewriter)


@pattern(ApplyOp, ExtremumOp)
def compose_map(op: MapOp, rewriter: Rewriter) -> Outcome:
    return _rebuild(op, _simplest(Applied.of(op)), rewriter)


@pattern(ExtremumOp)
def sort_results(op: ExtremumOp, rewriter: Rewriter) -> Outcome:
    """By their factors, so that equal extrema look alike."""
    applied = Applied.of(op)
    rows = [terms for result in op.map.results if (terms := linear_terms(result)) is not None]
    if len(rows) != len(op.map.results):
        return NoMatch("a result is not linear")
    columns = [*applied.inputs, ONE]
    ordered = sorted(rows, key=lambda terms: [terms.get(column, 0) for column in columns])
    if ordered == rows:
        return NoMatch("the results are in order")
    return _rebuild(op, applied.with_results(map(from_linear_terms, ordered)), rewriter)


@pattern(IfOp)
def drop_empty_else(op: IfOp, rewriter: Rewriter) -> Outcome:
    blocks = op.else_region.blocks
    if op.results or not blocks or blocks[0].first is not blocks[0].last:
        return NoMatch("there is no empty else region")
    rewriter.erase_block(blocks[0])
    return rewriter.modified(op)


@pattern(IfOp)
def take_known_branch(op: IfOp, rewriter: Rewriter) -> Outcome:
    branches: dict[object, Region] = {
        ((AffineConstant(0), True),): op.then_region,
        ((AffineConstant(1), True),): op.else_region,
    }
    taken = branches.get(op.condition.constraints)
    if taken is None:
        return NoMatch("the condition is neither 0 == 0 nor 1 == 0")
    return rewriter.replace_with_block(op, taken.entry) if taken.blocks else rewriter.erase(op)


PATTERNS = patterns_in(__name__)
ON_DEMAND = {
    "linearizing_patterns": ("delinearize_index", "linearize_index"),
    "parallel_patterns": ("parallel",),
}
