"""Builds the function that einsum's subscripts stand for, and prints it in their letters."""

from __future__ import annotations

import re
from functools import partial, reduce
from typing import TYPE_CHECKING

from sparse_opt.dialects import arith, complex, func, linalg, tensor
from sparse_opt.ir import (
    DYNAMIC,
    AffineMap,
    Block,
    Builder,
    ComplexType,
    FloatType,
    IntegerType,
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
    from sparse_opt.notation.einsum import Einsum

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
        init = linalg.fill(b, arith.zero(b, output.element), init)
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
    subscripts, element = einsum.subscripts, signless(einsum.result.element)
    loops = subscripts.loops
    maps = [AffineMap.projection(len(loops), tuple(map(loops.index, a))) for a in subscripts.axes]
    iterators = ["parallel" if loop in subscripts.output else "reduction" for loop in loops]
    kernel = linalg.generic(b, operands, [init], maps, iterators)
    if isinstance(element, ComplexType):
        multiply, add = complex.mul, complex.add
    elif isinstance(element, FloatType):
        multiply, add = arith.mulf, arith.addf
    else:
        multiply, add = (arith.andi, arith.ori) if element is i1 else (arith.muli, arith.addi)
    *scalars, total = kernel.body.arguments
    with b.at(end_of(kernel.body)):
        factors = [
            _widened(b, scalar, operand.element, element)
            for scalar, operand in zip(scalars, einsum.operands, strict=True)
        ]
        product = reduce(partial(multiply, b), factors)
        linalg.yield_(b, [add(b, total, product) if "reduction" in iterators else product])
    return kernel.result


def _widened(b: Builder, value: Value, source: Type, target: Type) -> Value:
    """`source` is the type of `value`, with its sign."""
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
