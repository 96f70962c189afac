"""Builds new tensors entry by entry, with foreach and insert."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from sparse_opt.dialects import arith, bufferization, builtin, linalg, scf, sparse_tensor, tensor
from sparse_opt.dialects import complex as complex_
from sparse_opt.dialects.complex.ops import FLOAT_COMPLEX
from sparse_opt.formats import Levels, is_sparse, levels_of
from sparse_opt.ir import (
    DYNAMIC,
    AffineMap,
    Builder,
    ComplexType,
    FloatType,
    IntegerType,
    Op,
    TensorType,
    Type,
    Value,
    bf16,
    element_type,
    end_of,
    f16,
    f32,
    f64,
    i1,
)
from sparse_opt.ir.constraints import FLOAT, INDEX, SIGNLESS_INTEGER
from sparse_opt.storage.checking import require

EntryBody = Callable[[Sequence[Value], Value, Sequence[Value]], Sequence[Value]]
"""From an entry's coordinates, its value and what is carried, builds what to carry on."""
Entries = Callable[[Sequence[Value], EntryBody], Sequence[Value]]
"""From what to carry and a body, builds a loop over some entries and gives its results."""
WIDER: dict[Type, Type] = {
    **dict.fromkeys((f16, bf16, f32), f64),
    **dict.fromkeys(map(ComplexType, (f16, bf16, f32)), ComplexType(f64)),
}
"""What a long sum of narrow floats is kept in."""


def require_numbers(op: Op) -> None:
    """Refuses tensors whose elements arith and complex cannot compare with zero or add."""
    for element in map(element_type, (*op.operand_types, *op.result_types)):
        if not (SIGNLESS_INTEGER | INDEX | FLOAT | FLOAT_COMPLEX).accepts(element):
            raise op.error(
                f"cannot be lowered for elements of type {element}; "
                "use signless integers, floats, or complex numbers of floats"
            )


def for_each_entry(
    b: Builder,
    source: Value,
    carry: Sequence[Value],
    body: EntryBody,
    order: AffineMap | None = None,
) -> tuple[Value, ...]:
    loop = sparse_tensor.foreach(b, source, carry, order)
    block, rank = loop.regions[0].entry, source.typed(TensorType).rank
    with b.at(end_of(block)):
        arguments = block.arguments
        sparse_tensor.yield_(b, *body(arguments[:rank], arguments[rank], arguments[rank + 1 :]))
    return loop.results


def entries_of(b: Builder, source: Value, order: AffineMap | None = None) -> Entries:
    return lambda carry, body: for_each_entry(b, source, carry, body, order)


def moved_entries(
    b: Builder, source: Value, move: Callable[[Sequence[Value]], Sequence[Value]]
) -> Entries:
    """The entries of `source`, each at the coordinates that `move` builds from its own."""
    return lambda carry, body: for_each_entry(
        b, source, carry, lambda at, value, carried: body(move(at), value, carried)
    )


def dimension_sizes(b: Builder, source: Value) -> list[Value]:
    return [
        tensor.dim(b, source, dim) if size == DYNAMIC else arith.index_constant(b, size)
        for dim, size in enumerate(source.typed(TensorType).shape)
    ]


def allocate_zeros(
    b: Builder, type: TensorType, sizes: Sequence[Value], size_hint: Value | None = None
) -> Value:
    """`sizes` are those of all dimensions."""
    dynamic = [size for size, known in zip(sizes, type.shape, strict=True) if known == DYNAMIC]
    fresh = bufferization.alloc_tensor(b, type, dynamic, size_hint=size_hint)
    return fresh if is_sparse(type) else linalg.fill(b, arith.zero(b, type.element), fresh)


def finish_insertions(b: Builder, filled: Value) -> Value:
    return sparse_tensor.load(b, filled, has_inserts=True) if is_sparse(filled.type) else filled


def signless(type: Type) -> Type:
    return IntegerType(type.width) if isinstance(type, IntegerType) else type


def is_unsigned(type: Type) -> bool:
    return isinstance(type, IntegerType) and type.sign == "u"


def cast_element(b: Builder, value: Value, type: Type) -> Value:
    """Signless integers count as signed, but for i1, which tells whether a number is nonzero."""
    if value.type is type:
        return value
    bits = _with_sign(b, value, signless(value.type))
    if type is i1:
        return arith.is_nonzero(b, bits)
    deciding = type if isinstance(value.type, FloatType | ComplexType) else value.type
    unsigned = deciding is i1 or is_unsigned(deciding)
    return _with_sign(b, arith.cast(b, bits, signless(type), unsigned=unsigned), type)


def _with_sign(b: Builder, value: Value, type: Type) -> Value:
    """arith takes only signless integers."""
    if value.type is type:
        return value
    return b.value(builtin.UnrealizedConversionCastOp, [value], type=type)


def as_length(b: Builder, length: Value, type: Type) -> Value:
    """As sparse_tensor.disassemble gives it: a number, or a tensor of rank 0."""
    number = arith.cast(b, length, element_type(type))
    return tensor.from_elements(b, [number], type) if isinstance(type, TensorType) else number


def sum_type(element: Type) -> Type:
    return WIDER.get(element, element)


def add(b: Builder, first: Value, second: Value) -> Value:
    """The sum of two elements; for i1, their disjunction."""
    if isinstance(first.type, ComplexType):
        return b.value(complex_.AddOp, first, second, type=first.type)
    if isinstance(first.type, FloatType):
        return arith.addf(b, first, second)
    return arith.ori(b, first, second) if first.type is i1 else arith.addi(b, first, second)


def insert_groups(b: Builder, dense: Value, target: Value, outer: Sequence[Value] = ()) -> Value:
    """Fills a tensor with a padded level from a plain one. Stored zeros fill up each group."""
    levels = levels_of(target)
    zero, size = arith.index_constant(b, 0), sparse_tensor.lvl(b, target, len(outer))
    if len(outer) < levels.lvl_rank - 1:
        with scf.for_(b, zero, size, carry=[target]) as loop:
            loop.yield_(insert_groups(b, dense, loop.carried[0], [*outer, loop.index]))
        return loop.results[0]

    def insert(_: Value, at: Sequence[Value], value: Value, filled: Value) -> Value:
        return tensor.insert(b, value, filled, at)

    return fill_group(b, dense, levels, outer, size, target, insert)


def fill_group(
    b: Builder,
    dense: Value,
    levels: Levels,
    outer: Sequence[Value],
    size: Value,
    state: Value,
    store: Callable[[Value, Sequence[Value], Value, Value], Value],
) -> Value:
    """`store` gets the place in the group, the coordinates, the value and the state to change."""

    def entry(place: Value) -> tuple[Sequence[Value], Value, Value]:
        at = sparse_tensor.crd_translate(
            b, [*outer, place], sparse_tensor.LVL_TO_DIM, levels.encoding
        )
        value = tensor.extract(b, dense, at)
        return at, value, arith.is_nonzero(b, value)

    def one_fewer(count: Value, condition: Value) -> Value:
        return arith.select(b, condition, arith.subi(b, count, arith.index_constant(b, 1)), count)

    group, zero = levels.lvl_types[-1], arith.index_constant(b, 0)
    with scf.for_(b, zero, size, carry=[arith.index_constant(b, group.width)]) as counting:
        counting.yield_(one_fewer(counting.carried[0], entry(counting.index)[2]))
    fits = arith.cmpi(b, "sge", counting.results[0], zero)
    require(b, fits, f"a group of {group} has more than {group.width} nonzeros")
    with scf.for_(b, zero, size, carry=[state, counting.results[0]]) as storing:
        filled, spare = storing.carried
        at, value, nonzero = entry(storing.index)
        stored = arith.ori(b, nonzero, arith.cmpi(b, "sgt", spare, zero))
        branch = scf.if_(b, stored, [state.type])
        with branch.then():
            branch.yield_(store(storing.index, at, cast_element(b, value, levels.element), filled))
        with branch.otherwise():
            branch.yield_(filled)
        storing.yield_(branch.results[0], one_fewer(spare, arith.xori(b, stored, nonzero)))
    return storing.results[0]
