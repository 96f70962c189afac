"""Index notation for kernels, and words for how tensors are stored."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import partial

from sparse_opt.algebra.expression import Apply, Element, Expr, LoopIndex, is_element, spell
from sparse_opt.dialects import linalg
from sparse_opt.formats import is_sparse, levels_of
from sparse_opt.insight.explain.document import Row, clipped
from sparse_opt.ir import DYNAMIC, AffineDim, AffineExpr, AffineMap, Op, TensorType, Type, Value
from sparse_opt.sparsifier.reader import KernelReader, captured

_LONGEST_FORMULA = 400
_REGIONS = {
    "sparse_tensor.unary": ("present", "absent"),
    "sparse_tensor.binary": ("overlap", "left", "right"),
    "sparse_tensor.reduce": ("by",),
    "sparse_tensor.select": ("if",),
}


def subscript(expr: AffineExpr | str, loops: Sequence[str]) -> str:
    return re.sub(r"\bd(\d+)", lambda found: loops[int(found[1])], str(expr))


def formula(kernel: linalg.StructuredOp, operands: Sequence[str], loops: Sequence[str]) -> str:
    """`y(i) += A(i, j) * x(j)`."""
    elements = [
        f"{name}({', '.join(subscript(s, loops) for s in map.results)})" if map.results else name
        for name, map in zip(operands, kernel.indexing_maps, strict=True)
    ]
    first = len(kernel.inputs)
    if len(kernel.body.arguments) < len(operands):
        return f"{elements[-1]} = map({', '.join(elements[:first])})"
    reader = KernelReader(kernel)
    return "; ".join(
        assignment(reader, reader.expression(result), first + result, elements, loops)
        for result in range(len(kernel.outputs))
    )


def assignment(
    reader: KernelReader, value: Expr, output: int, elements: Sequence[str], loops: Sequence[str]
) -> str:
    sign = "="
    if isinstance(value, Apply) and value.op.name in ("arith.addf", "arith.addi", "complex.add"):
        terms = [term for term in value.operands if not is_element(term, output)]
        if len(terms) == 1 and terms[0] is not None:
            sign, value = "+=", terms[0]
    text = spell(value, elements, loops, partial(_with_regions, reader, elements, loops))
    return clipped(f"{elements[output]} {sign} {text}", _LONGEST_FORMULA)


def _with_regions(
    reader: KernelReader,
    elements: Sequence[str],
    loops: Sequence[str],
    node: Apply,
    texts: list[str],
) -> str | None:
    """`unary(a; present: a * a, absent: 1)`."""
    op, _, inputs = reader.sites[node.op.site]
    if not op.regions:
        return None
    own = texts[: len(op.operands)]
    known: dict[Value, Expr] = {v: Element(len(elements) + n) for n, v in enumerate(inputs)}
    parts = []
    for label, region in zip(_REGIONS.get(op.name, ()), op.regions, strict=False):
        first = int(label == "right")
        if f"{label}_identity" in op.attributes:
            parts.append(f"{label}: {own[first]}")
        elif len(region.blocks) == 1:
            for number, argument in enumerate(region.entry.arguments, len(elements) + first):
                known[argument] = Element(number)
            value = _read_yielded(reader, region.entry.terminator, known)
            texts_inside = [*elements, *texts]
            inside = spell(
                value, texts_inside, loops, partial(_with_regions, reader, texts_inside, loops)
            )
            parts.append(f"{label}: {inside}")
    words = "; ".join(filter(None, [", ".join(own), ", ".join(parts) or "..."]))
    return clipped(f"{op.name.partition('.')[2]}({words})", _LONGEST_FORMULA)


def _read_yielded(reader: KernelReader, terminator: Op, known: dict[Value, Expr]) -> Expr:
    def read(value: Value) -> Expr:
        if value in known:
            return known[value]
        if isinstance(value.op, linalg.IndexOp):
            return LoopIndex(value.op.dim.value)
        is_element = value.op is None and isinstance(value.block.parent_op, linalg.StructuredOp)
        return Element(value.index) if is_element else reader.invariant(value)

    for op in terminator.block:
        if not isinstance(op, linalg.IndexOp):
            inputs = [*op.operands, *captured(op)]
            known.update((v, reader.apply(v, inputs, [*map(read, inputs)])) for v in op.results)
    return read(terminator.operands[0])


def operand_rows(
    kernel: linalg.StructuredOp, operands: Sequence[str], loops: Sequence[str]
) -> list[Row]:
    rows = (
        (name, "in" if n < len(kernel.inputs) else "out", shape(type), storage(type, map, loops))
        for n, (name, type, map) in enumerate(
            zip(operands, kernel.operand_types, kernel.indexing_maps, strict=True)
        )
    )
    return list(dict.fromkeys(rows))


def shape(type: Type) -> str:
    if not isinstance(type, TensorType):
        return clipped(str(type), 60)
    sizes = ("?" if size == DYNAMIC else str(size) for size in type.shape)
    return "x".join([*sizes, str(type.element)])


def storage(type: Type, subscripts: AffineMap, loops: Sequence[str]) -> str:
    """The levels from the outermost, each with its subscript: `j: dense, i: compressed`."""
    if not is_sparse(type):
        return "dense array" if subscripts.results else "scalar"
    levels = levels_of(type)
    stored = levels.dim_to_lvl.substitute(subscripts.results)
    pairs = zip(stored, levels.lvl_types, strict=True)
    return ", ".join(f"{subscript(s, loops)}: {lvl_type}" for s, lvl_type in pairs)


def described(type: Type) -> str:
    """`?x?xf64 (d1: dense, d0: compressed)`."""
    if not isinstance(type, TensorType) or not is_sparse(type):
        return shape(type)
    rank = len(type.shape)
    dims = [str(AffineDim(dim)) for dim in range(rank)]
    return f"{shape(type)} ({storage(type, AffineMap.identity(rank), dims)})"
