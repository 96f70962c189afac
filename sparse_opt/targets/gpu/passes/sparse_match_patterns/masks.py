"""What the inputs of a kernel tell about the entries of its result."""

from __future__ import annotations

from sparse_opt.algebra.choice import follow_storage
from sparse_opt.algebra.declined import Declined, DeclineError
from sparse_opt.algebra.expression import always_yields, is_element
from sparse_opt.algebra.lattice import Point, build_lattice
from sparse_opt.algebra.schedule import Pins
from sparse_opt.dialects import linalg
from sparse_opt.formats import has_sparse_level
from sparse_opt.ir import Op, Region
from sparse_opt.sparsifier.origins import is_fresh, zero_padding
from sparse_opt.sparsifier.pins import read_pins
from sparse_opt.sparsifier.reader import (
    KernelReader,
    are_stored_alike,
    is_sparse_kernel,
    why_unreadable,
)


def kernels_in(root: Op | Region) -> list[linalg.GenericOp]:
    found = (op for op in root.walk() if isinstance(op, linalg.GenericOp))
    return [kernel for kernel in found if is_sparse_kernel(kernel) and not why_unreadable(kernel)]


def may_follow(kernel: linalg.GenericOp) -> bool:
    """Whether its schedule leaves open how its inputs are read, and reads them where they are."""
    pins = read_pins(kernel)
    if pins.merges or pins.assembly or pins.workspace or pins.copies:
        return False
    found = follow_storage(KernelReader(kernel).kernel, Pins(pins.order))
    return isinstance(found, Declined) or not found.arrangement.copies


def masks(kernel: linalg.GenericOp) -> list[int]:
    """The inputs without whose entry the result has none."""
    return _masks_among(kernel, _points(kernel))


def _masks_among(kernel: linalg.GenericOp, points: list[Point]) -> list[int]:
    """A padded input has no arrays of its own."""
    output = len(kernel.inputs)
    alike = (number for number in range(output) if are_stored_alike(kernel, output, number))
    stored = (number for number in alike if not zero_padding(kernel.inputs[number]))
    return [n for n in stored if points and all(n in point.tensors for point in points)]


def exact_mask(kernel: linalg.GenericOp) -> int | None:
    """The input whose entries are those of the result, unless a reduction has no terms."""
    output, points = len(kernel.inputs), _points(kernel)
    for number in _masks_among(kernel, points):
        suffices = (
            {*point.tensors} <= {number, output} and always_yields(point.expression)
            for point in points
        )
        if all(suffices):
            return number
    return None


def _points(kernel: linalg.GenericOp) -> list[Point]:
    """Those that give a new sparse result an entry."""
    output = len(kernel.inputs)
    if not has_sparse_level(kernel.result.type) or not is_fresh(kernel.operands[output]):
        return []
    root = KernelReader(kernel).kernel.expression
    if kernel.has_reduction and not root.reads(output):  # Each term overwrites the last.
        return []
    sparse = sum(has_sparse_level(type) << n for n, type in enumerate(kernel.operand_types))
    try:
        return [p for p in build_lattice(root, sparse) if not is_element(p.expression, output)]
    except DeclineError:
        return []
