"""Getting memory, and giving it back."""

from __future__ import annotations

from collections.abc import Sequence

from sparse_opt.dialects import builtin, llvm, memref
from sparse_opt.dialects.shaped.sizes import Mixed, mix
from sparse_opt.ir import DYNAMIC, FALSE, MemRefType, Op, Value, i8, i64
from sparse_opt.ir.constraints import ANY_MEMREF
from sparse_opt.ir.traits import TERMINATOR
from sparse_opt.lowering.descriptors import Descriptor, row_major
from sparse_opt.lowering.function import Lowered, Lowering, lowers
from sparse_opt.lowering.types import UnlowerableError, alignment_of, size_of, static_numbers

_MALLOC_ALIGNMENT = 16
# As in LLVM, so that freeing a global faults at an address that says what happened.
_NOT_ALLOCATED = 0xDEADBEEF


def contiguous(
    c: Lowering, type: MemRefType, allocated: Value, aligned: Value, sizes: Sequence[Mixed]
) -> Descriptor:
    return Descriptor.of(c, type, [allocated, aligned, 0, *sizes, *row_major(c, sizes)])


def may_outlive_iteration(op: Op) -> bool:
    """Whether the memref that `op` makes might still be in use the next time that `op` runs."""
    aliases = [op.result]
    seen = {op.result}
    for alias in aliases:
        for user in alias.users:
            is_stored = isinstance(user, memref.StoreOp) and user.value is alias
            is_lowered = isinstance(user, builtin.UnrealizedConversionCastOp)
            is_passed = user.regions and not isinstance(user, memref.GenericAtomicRMWOp)
            if is_stored or is_lowered or is_passed or TERMINATOR in user.traits:
                return True
            derived = [v for v in user.results if ANY_MEMREF.accepts(v.type) and v not in seen]
            aliases += derived
            seen.update(derived)
    return False


def extent_of(c: Lowering, type: MemRefType, sizes: Sequence[Mixed]) -> Mixed:
    """How many elements to allocate."""
    if type.layout is None:
        return c.product(sizes)
    offset, *rest = static_numbers(type)
    strides = rest[type.rank :]
    if DYNAMIC in (offset, *strides):
        raise UnlowerableError(f"cannot allocate {type}; use static strides, or no layout")
    extent: Mixed = offset + 1
    for size, stride in zip(sizes, strides, strict=True):
        extent = c.add(extent, c.mul(size, stride))
    return extent


def _alignment(c: Lowering, op: memref.AllocOp | memref.ReallocOp) -> int:
    element = c.llvm_type(op.memref.typed(MemRefType).element)
    return max(op.alignment.value if op.alignment else 0, alignment_of(element))


def _allocator(c: Lowering, name: str) -> str:
    if c.program.options.generic_allocator:
        return f"_mlir_memref_to_llvm_{'alloc' if name == 'malloc' else name}"
    return name


def _on_heap(c: Lowering, type: MemRefType, sizes: Sequence[Mixed], alignment: int) -> Descriptor:
    size = c.mul(extent_of(c, type, sizes), size_of(c.llvm_type(type.element)))
    if c.program.options.aligned_alloc:
        alignment = max(alignment, _MALLOC_ALIGNMENT)
        rounded = c.op("and", c.word(c.add(size, alignment - 1)), c.word(-alignment))
        name = _allocator(c, "aligned_alloc")
        (aligned,) = c.call_library(name, c.word(alignment), rounded, result=llvm.ptr)
        return contiguous(c, type, aligned, aligned, sizes)
    spare = alignment if alignment > _MALLOC_ALIGNMENT else 0
    padded = c.word(c.add(size, spare))
    (allocated,) = c.call_library(_allocator(c, "malloc"), padded, result=llvm.ptr)
    aligned = allocated
    if spare:
        negated = c.op("sub", c.word(0), c.convert("ptrtoint", allocated, c.index))
        aligned = c.address(allocated, i8, c.op("urem", negated, c.word(alignment)))
    return contiguous(c, type, allocated, aligned, sizes)


@lowers(memref.AllocOp)
def _alloc(c: Lowering, op: memref.AllocOp) -> Descriptor:
    type = op.memref.typed(MemRefType)
    return _on_heap(c, type, mix(type.shape, c.all(op.dynamic_sizes)), _alignment(c, op))


@lowers(memref.AllocaOp)
def on_stack(c: Lowering, op: memref.AllocaOp) -> Descriptor:
    type = op.memref.typed(MemRefType)
    sizes = mix(type.shape, c.all(op.dynamic_sizes))
    place = c.slot(
        c.llvm_type(type.element),
        extent_of(c, type, sizes),
        fresh=may_outlive_iteration(op),
        alignment=op.alignment.value if op.alignment else None,
    )
    return contiguous(c, type, place, place, sizes)


@lowers(memref.ReallocOp)
def _realloc(c: Lowering, op: memref.ReallocOp) -> Descriptor:
    """A buffer that shrinks stays where it is. One that grows uses C's realloc if it can."""
    type, old = op.memref.typed(MemRefType), c.memref(op.source)
    (size,) = sizes = mix(type.shape, c.all(op.operands[1:]))
    grow, keep, after = c.new_block(), c.new_block(), c.new_block([llvm.ptr] * 2)
    c.branch(c.compare("ult", c.word(old.sizes[0]), c.word(size)), grow, keep)
    c.enter(keep)
    c.jump(after, [old.allocated, old.aligned])
    c.enter(grow)
    if _alignment(c, op) > _MALLOC_ALIGNMENT or c.program.options.generic_allocator:
        new = _on_heap(c, type, sizes, _alignment(c, op))
        used = c.word(c.mul(old.sizes[0], size_of(old.element)))
        c.do("intr.memcpy", new.aligned, old.aligned, used, isVolatile=FALSE)
        c.call_library(_allocator(c, "free"), old.allocated)
        c.jump(after, [new.allocated, new.aligned])
    else:
        gap = c.op(
            "sub", *(c.convert("ptrtoint", p, c.index) for p in (old.aligned, old.allocated))
        )
        total = c.word(c.add(gap, c.mul(size, size_of(old.element))))
        (moved,) = c.call_library("realloc", old.allocated, total, result=llvm.ptr)
        c.jump(after, [moved, c.address(moved, i8, gap)])
    allocated, aligned = c.enter(after)
    return contiguous(c, type, allocated, aligned, sizes)


def pointers(c: Lowering, value: Value) -> tuple[Value, Value]:
    """The allocated and the aligned pointer of a ranked or unranked memref."""
    lowered = c.lowered[value]
    if isinstance(lowered, Descriptor):
        return lowered.allocated, lowered.aligned
    fields = c.member(lowered, 1)
    return c.load(fields, llvm.ptr), c.load(c.address(fields, llvm.ptr, 1), llvm.ptr)


@lowers(memref.DeallocOp)
def _dealloc(c: Lowering, op: memref.DeallocOp) -> None:
    c.call_library(_allocator(c, "free"), pointers(c, op.memref)[0])


@lowers(memref.AllocaScopeOp)
def _alloca_scope(c: Lowering, op: memref.AllocaScopeOp) -> list[Lowered]:
    saved = c.op("intr.stacksave", type=llvm.ptr)
    results = c.lower_body(op.body_region.entry)
    c.do("intr.stackrestore", saved)
    return [c.lowered[value] for value in results]


@lowers(memref.GetGlobalOp)
def _get_global(c: Lowering, op: memref.GetGlobalOp) -> Descriptor:
    type = op.memref.typed(MemRefType)
    marker = c.convert("inttoptr", c.number(_NOT_ALLOCATED, i64), llvm.ptr)
    return contiguous(c, type, marker, c.address_of(op.symbol), type.shape)
