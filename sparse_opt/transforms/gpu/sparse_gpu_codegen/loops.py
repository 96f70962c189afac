"""Which parallel loops can become kernels, and what each takes from the host."""

from __future__ import annotations

from itertools import permutations
from typing import NamedTuple

from sparse_opt.bufferize.deallocation.origins import Origins
from sparse_opt.dialects import arith, scf
from sparse_opt.ir import FloatType, IndexType, IntegerType, MemRefType, Op, Value
from sparse_opt.ir.effects import ALLOCATE, FREE, WRITE, Effect
from sparse_opt.ir.symbols import symbol_references
from sparse_opt.ir.traits import ISOLATED, NO_EFFECTS, TERMINATOR
from sparse_opt.sparsifier.emit.loops import LOOP_TAG
from sparse_opt.transforms.gpu._captures import captured_values
from sparse_opt.transforms.gpu.sparse_gpu_codegen.transfers import device_type

_PARALLEL = ("scf.parallel", "scf.forall", "affine.parallel")
_DEVICE_CODE = ("gpu.launch", "gpu.module")
_HOST_DIALECTS = ("gpu", "bufferization", "sparse_tensor")
_ONLY_SUBSCRIPT = (
    *("memref.load", "memref.store", "memref.atomic_rmw", "memref.generic_atomic_rmw"),
    *("memref.dim", "memref.copy", "memref.prefetch", "affine.load", "affine.store"),
    *("vector.load", "vector.store", "vector.maskedload", "vector.maskedstore"),
    *("vector.gather", "vector.scatter", "vector.transfer_read", "vector.transfer_write"),
)
"""These take a memref of any layout, and do not give it away."""
_NAME_A_BUFFER = (
    *("bufferization.to_buffer", "memref.get_global", "sparse_tensor.values"),
    *("sparse_tensor.positions", "sparse_tensor.coordinates", "sparse_tensor.coordinates_buffer"),
)
"""Two of these with the same operands and attributes give the same memory."""


class Captures(NamedTuple):
    constants: list[Value]
    scalars: list[Value]
    buffers: list[Value]
    written: list[Value]
    """Those of the buffers that have to be copied back."""
    synonyms: dict[Value, Value]
    """Further names for some of the buffers."""


def is_candidate(loop: scf.ParallelOp) -> bool:
    return LOOP_TAG in loop.attributes and not any(
        op.name in _DEVICE_CODE or (isinstance(op, scf.ParallelOp) and LOOP_TAG in op.attributes)
        for op in loop.ancestors()
    )


def captures_of(loop: scf.ParallelOp) -> Captures | str:
    """Or why the loop cannot be a kernel."""
    if reason := _wrong_form(loop) or _host_only_op(loop):
        return reason
    captures = Captures([], [], [], [], {})
    for value in dict.fromkeys([*captured_values(loop), *loop.operands]):
        if value.defined_by(arith.ConstantOp):
            captures.constants.append(value)
        elif isinstance(value.type, FloatType | IntegerType | IndexType):
            captures.scalars.append(value)
        elif isinstance(value.type, MemRefType) and not isinstance(value.type.element, MemRefType):
            captures.buffers.append(value)
        else:
            return f"a kernel cannot take its value of type {value.type}"
    uses = {buffer: _Uses(loop, buffer) for buffer in captures.buffers}
    for buffer, used in uses.items():
        if reason := _needs_original(buffer, used):
            return reason
    if reason := _merge_aliases(loop, uses, captures):
        return reason
    written = {captures.synonyms.get(buffer, buffer) for buffer in uses if uses[buffer].writers}
    captures.written.extend(buffer for buffer in captures.buffers if buffer in written)
    return captures


def _wrong_form(loop: scf.ParallelOp) -> str | None:
    if loop.results:
        return "it has a reduction"
    if len(loop.lower_bound) != 1:
        return "it has several indices"
    if (loop.lower_bound[0].constant_int, loop.step[0].constant_int) != (0, 1):
        return "it does not count from 0 in steps of 1"
    if any(op.name in _PARALLEL for op in loop.ancestors()):
        return "it is inside a parallel loop, whose iterations would each copy all of its output"
    return None


def _effects(op: Op) -> list[Effect] | None:
    found = () if NO_EFFECTS in op.traits else op.effects()
    return None if found is None else list(found)


def _host_only_op(loop: scf.ParallelOp) -> str | None:
    for op in loop.body.walk():
        if reference := next(symbol_references(op), None):
            return f"its '{op.name}' names {reference}, which belongs to the host"
        effects = [] if op.name == "cf.assert" or TERMINATOR in op.traits else _effects(op)
        is_unknown = effects is None or any(e.value is None and e.kind is WRITE for e in effects)
        if is_unknown or op.dialect in _HOST_DIALECTS:
            return f"a kernel cannot run its '{op.name}'"
    return None


class _Uses:
    """What a loop does with a buffer, under any name that it may give it."""

    def __init__(self, loop: Op, buffer: Value) -> None:
        self.users: list[Op] = []
        self.writers: list[Op] = []
        self.is_freed = False
        names = [buffer]
        for name in names:
            for op in filter(loop.contains, name.users):
                self.users.append(op)
                kinds = [effect.kind for effect in _effects(op) or () if effect.value is name]
                self.writers += [op] * (WRITE in kinds)
                self.is_freed |= FREE in kinds
                names += [view for view in _passed_on(op) if view not in names]


def _passed_on(op: Op) -> list[Value]:
    """The memrefs that an operand of `op` may become."""
    holder = (op.parent_op if TERMINATOR in op.traits else None) or op
    arguments = [v for region in holder.regions for b in region.blocks for v in b.arguments]
    return [
        value
        for value in (*holder.results, *arguments)
        if hasattr(value.type, "memory_space")
        and Effect(ALLOCATE, value) not in (_effects(holder) or ())
    ]


def _needs_original(buffer: Value, uses: _Uses) -> str | None:
    if uses.is_freed:
        return "it frees a buffer of the host"
    if buffer.type is not device_type(buffer):
        for op in uses.users:
            if op.name not in _ONLY_SUBSCRIPT:
                return f"its '{op.name}' depends on the layout of {buffer.type}"
    return None


def _merge_aliases(loop: Op, uses: dict[Value, _Uses], captures: Captures) -> str | None:
    """A store to one copy of some memory does not show in another."""
    scope = next(op for op in loop.ancestors() if ISOLATED in op.traits)
    origins = Origins(scope)
    roots = {buffer: {_identity(root) for root in origins.roots(buffer)} for buffer in uses}
    for written, other in permutations(uses, 2):
        if roots[written] & roots[other] and _may_follow(loop, uses[other], uses[written].writers):
            if _identity(written) != _identity(other) or written.type is not other.type:
                return "it writes memory that it also reaches through another view"
            names = [buffer for buffer in uses if _identity(buffer) == _identity(written)]
            first, *rest = (name for name in names if name.type is written.type)
            captures.synonyms.update(dict.fromkeys(rest, first))
    captures.buffers[:] = [buffer for buffer in uses if buffer not in captures.synonyms]
    return None


def _identity(buffer: Value) -> object:
    op = buffer.op
    if op is None or op.name not in _NAME_A_BUFFER:
        return buffer
    return op.name, *op.operands, op.attributes.get("name"), op.attributes.get("level")


def _may_follow(loop: Op, uses: _Uses, writers: list[Op]) -> bool:
    """Whether a use may see what the writers store, or else undo it when it is copied back."""
    if writers and uses.writers:
        return True
    body = loop.regions[0].entry
    stores, loads = ([body.ancestor_of(op) for op in ops] for ops in (writers, uses.users))
    return any(load and store and not load.is_before(store) for load in loads for store in stores)
