"""Lowers sparse_tensor.print to loops that print each array of the storage.

---- Sparse Tensor ----
nse = 2
dim = ( 2, 3 )
lvl = ( 2, 3 )
pos[1] : ( 0, 1, 2 )
crd[1] : ( 2, 0 )
values : ( 5, 7 )
----
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from sparse_opt.dialects import arith, complex, memref, scf, sparse_tensor, tensor, vector
from sparse_opt.formats import FieldKind, levels_of, storage_fields
from sparse_opt.ir import Builder, ComplexType, FloatType, MemRefType, Value


def refuse_complex_integers(op: sparse_tensor.PrintOp) -> None:
    element = levels_of(op.tensor).element
    if isinstance(element, ComplexType) and not isinstance(element.element, FloatType):
        raise op.error(f"cannot print {element}; the parts of a complex number must be floats")


def print_tensor(b: Builder, source: Value) -> None:
    levels = levels_of(source)
    count = sparse_tensor.number_of_entries(b, source)
    vector.print_str(b, "---- Sparse Tensor ----\nnse = ")
    vector.print_(b, count)
    _print_sizes(b, "dim = ", levels.dim_rank, lambda n: tensor.dim(b, source, n))
    _print_sizes(b, "lvl = ", levels.lvl_rank, lambda n: sparse_tensor.lvl(b, source, n))
    for field in storage_fields(levels.encoding):
        if field.level is None:
            vector.print_str(b, "values : ")
        else:
            level = arith.index_constant(b, field.level)
            vector.print_str(b, "pos[" if field.kind is FieldKind.POSITIONS else "crd[")
            vector.print_(b, level, "no_punctuation")
            vector.print_str(b, "] : ")
        _print_row(b, sparse_tensor.field_array(b, source, field), [])
        vector.print_(b)
    vector.print_str(b, "----\n")


def _print_sizes(b: Builder, label: str, rank: int, size: Callable[[int], Value]) -> None:
    vector.print_str(b, label)
    vector.print_(b, punctuation="open")
    for n in range(rank):
        vector.print_(b, size(n), "comma" if n + 1 < rank else "no_punctuation")
    vector.print_(b, punctuation="close")
    vector.print_(b)


def _print_row(b: Builder, array: Value, outer: Sequence[Value]) -> None:
    """Prints the part of `array` whose leading subscripts are `outer`."""
    vector.print_(b, punctuation="open")
    zero, size = arith.index_constant(b, 0), memref.dim(b, array, len(outer))
    one = arith.index_constant(b, 1)
    with scf.for_(b, zero, size, one) as loop:
        subscripts = [*outer, loop.index]
        if len(subscripts) < array.typed(MemRefType).rank:
            _print_row(b, array, subscripts)
        else:
            _print_element(b, memref.load(b, array, subscripts))
            with scf.if_(b, arith.cmpi(b, "ne", arith.addi(b, loop.index, one), size)):
                vector.print_(b, punctuation="comma")
    vector.print_(b, punctuation="close")


def _print_element(b: Builder, element: Value) -> None:
    if isinstance(element.type, ComplexType):
        real, imaginary = complex.re(b, element), complex.im(b, element)
        vector.print_(b, punctuation="open")
        vector.print_(b, real, "comma")
        vector.print_(b, imaginary, "close")
    else:
        vector.print_(b, element, "no_punctuation")
