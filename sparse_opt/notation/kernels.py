"""Builds the function that einsum's subscripts stand for, and prints it in their letters."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import TYPE_CHECKING

from sparse_opt.dialects import arith, complex, func, linalg, sparse_tensor, tensor
from sparse_opt.dialects.sparse_tensor import BinaryOp, ReduceOp, UnaryOp
from sparse_opt.ir import (
    DYNAMIC,
    AffineMap,
    Block,
    Builder,
    ComplexType,
    FloatType,
    IntegerType,
    Op,
    Region,
    TensorType,
    Type,
    Value,
    bit_width,
    end_of,
    error,
    i1,
)
from sparse_opt.storage.filling import signless
from sparse_opt.syntax.names import Names
from sparse_opt.syntax.printer import Printer, PrintOptions

if TYPE_CHECKING:
    from sparse_opt.notation.einsum import Einsum, Semiring

ENTRY = "einsum"


def einsum_text(einsum: Einsum) -> str:
    """A function @einsum from the operands to a new result, for tensors of any size."""
    subscripts, kinds = einsum.subscripts, (*einsum.operands, einsum.result)
    *inputs, output = (
        TensorType((DYNAMIC,) * len(letters), signless(element), encoding)
        for (encoding, element), letters in zip(kinds, subscripts.axes, strict=True)
    )
    b = Builder(end_of(Block()))
    function = func.function(b, ENTRY, inputs, [output])
    b.point, operands = end_of(function.body.entry), function.body.entry.arguments
    sizes = {}
    for letter in subscripts.output:
        source = next(n for n, letters in enumerate(subscripts.inputs) if letter in letters)
        sizes[letter] = tensor.dim(b, operands[source], subscripts.inputs[source].index(letter))
    init = tensor.empty(b, output, list(sizes.values()))
    if not output.encoding:
        start = einsum.semiring.identity(b) if einsum.semiring else arith.zero(b, output.element)
        init = linalg.fill(b, start, init)
    result = _contract(b, einsum, list(operands), init)
    func.return_(b, [result])

    names = Names(function, generic=False)
    names.values.update({operand: _operand_name(n) for n, operand in enumerate(operands)})
    names.values.update({size: f"%size_{letter}" for letter, size in sizes.items()})
    names.values.update({init: "%init", result: "%result"})
    printer = Printer(names, PrintOptions(), use_aliases=True)
    body = printer.text_of(function)
    aliases = _in_letters(printer.definitions(early=True), subscripts.loops)
    return f"// {subscripts}\n{aliases}\n{body}\n"


def _operand_name(number: int) -> str:
    return f"%{chr(ord('A') + number)}" if number < 26 else f"%T{number}"


def _in_letters(aliases: str, loops: str) -> str:
    """Renames the dimensions of each affine map. `--explain` calls the loops by these names."""
    rename = partial(re.sub, r"\bd(\d+)", lambda dim: loops[int(dim[1])])
    return re.sub("affine_map<.*", lambda map: rename(map[0]), aliases)


def _contract(b: Builder, einsum: Einsum, operands: list[Value], init: Value) -> Value:
    """Computes in the element type of the result."""
    subscripts = einsum.subscripts
    loops = subscripts.loops
    maps = [AffineMap.projection(len(loops), tuple(map(loops.index, a))) for a in subscripts.axes]
    iterators = ["parallel" if loop in subscripts.output else "reduction" for loop in loops]
    kernel = linalg.generic(b, operands, [init], maps, iterators)
    *scalars, total = kernel.body.arguments
    with b.at(end_of(kernel.body)):
        if einsum.semiring:
            linalg.yield_(b, [_in_semiring(b, einsum, einsum.semiring, scalars, total)])
        else:
            linalg.yield_(b, [_sum_of_products(b, einsum, scalars, total)])
    return kernel.result


def _sum_of_products(b: Builder, einsum: Einsum, scalars: Sequence[Value], total: Value) -> Value:
    if isinstance(total.type, ComplexType):
        multiply, add = complex.mul, complex.add
    elif isinstance(total.type, FloatType):
        multiply, add = arith.mulf, arith.addf
    else:
        multiply, add = (arith.andi, arith.ori) if total.type is i1 else (arith.muli, arith.addi)
    factors = [
        _widened(b, scalar, operand.element, total.type)
        for scalar, operand in zip(scalars, einsum.operands, strict=True)
    ]
    product = reduce(partial(multiply, b), factors)
    return add(b, total, product) if einsum.subscripts.has_sum else product


def _in_semiring(
    b: Builder, einsum: Einsum, semiring: Semiring, scalars: Sequence[Value], total: Value
) -> Value:
    """A term exists only where each operand is stored, so a stored zero is a number like any."""
    has_sparse_operand = any(kind.encoding for kind in einsum.operands)
    is_sparse = has_sparse_operand or einsum.result.encoding
    if is_sparse and not (has_sparse_operand or einsum.subscripts.has_sum):
        # Such a kernel stores only the nonzeros, and zero is not what an absent entry means here.
        raise error("in a semiring, no product of dense operands is absent; use the format 'dense'")

    def where_stored(kind: type[Op], compute: Callable[..., Value], *operands: Value) -> Value:
        """The op's first region computes, and its others, for absent operands, are empty."""
        if not is_sparse:
            return compute(*operands)
        block = Block([operand.type for operand in operands], b.loc)
        with b.at(end_of(block)):
            sparse_tensor.yield_(b, compute(*block.arguments))
        regions = [Region(block), *(Region() for _ in operands if kind is not ReduceOp)]
        identity = [semiring.identity(b)] if kind is ReduceOp else []
        return b.create(kind, *operands, *identity, results=[total.type], regions=regions).result

    factors = [
        scalar
        if scalar.type is total.type and len(scalars) > 1
        else where_stored(
            UnaryOp, partial(_widened, b, source=kind.element, target=total.type), scalar
        )
        for scalar, kind in zip(scalars, einsum.operands, strict=True)
    ]
    product = reduce(partial(where_stored, BinaryOp, partial(semiring.multiply, b)), factors)
    if not einsum.subscripts.has_sum and (einsum.result.encoding or not is_sparse):
        return product
    return where_stored(ReduceOp, partial(semiring.add, b), total, product)


def _widened(b: Builder, value: Value, source: Type, target: Type) -> Value:
    """`source` is the type of `value`, with its sign."""
    if target is i1 and value.type is not i1:
        return arith.is_nonzero(b, value)
    if value.type is not target and not _widens(source, target):
        raise error(f"a result of {target} cannot hold an operand's {source}; widen it")
    unsigned = isinstance(source, IntegerType) and (source.sign == "u" or source is i1)
    return arith.cast(b, value, target, unsigned=unsigned)


def _widens(source: Type, target: Type) -> bool:
    if isinstance(target, ComplexType):
        part = source.element if isinstance(source, ComplexType) else source
        return part is target.element or _widens(part, target.element)
    if isinstance(source, IntegerType) and isinstance(target, FloatType):
        return True
    is_real = isinstance(source, IntegerType | FloatType)
    return is_real and type(target) is type(source) and bit_width(target) > bit_width(source)
