"""What each op does to the buffer of each tensor operand, were it to run in place."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from sparse_opt.bufferize.flow import FORALL, LOOPS, RUN_ONCE, WHILE, Use, first_carried, receivers
from sparse_opt.bufferize.options import is_tensor
from sparse_opt.formats.encoding import encoding_of
from sparse_opt.ir import Op, ShapedType, Value
from sparse_opt.ir.traits import ELEMENTWISE, TERMINATOR

if TYPE_CHECKING:
    from sparse_opt.dialects import linalg, tensor, vector


class OperandEffect(NamedTuple):
    reads: bool = False
    writes: bool = False
    aliases: Sequence[Value] = ()
    """The values that may then share the buffer."""
    exact: bool = False
    """Whether they are sure to be the whole buffer and nothing else."""
    pinned: bool = False
    """Whether the operand must stay in place."""
    opaque: bool = False
    """Whether a copy is of no use to the op itself, so that only others make way for it."""
    through: Sequence[Op] = ()
    """The later ops that do the reading and writing, through a buffer that this one gives."""


IGNORE = OperandEffect()
READ = OperandEffect(reads=True)

Model = Callable[[Any, int], OperandEffect]
"""Gives the access of an op to the operand at a position."""


def _ignore(op: Op, position: int) -> OperandEffect:
    return IGNORE


def _read(op: Op, position: int) -> OperandEffect:
    return READ


def _retype(op: Op, position: int) -> OperandEffect:
    return OperandEffect(aliases=op.results, exact=True)


def _view(op: Op, position: int) -> OperandEffect:
    return OperandEffect(aliases=op.results)


def _updated(results: Sequence[Value], *, reads: bool = True) -> OperandEffect:
    return OperandEffect(reads=reads, writes=True, aliases=results, exact=True)


def _update(op: Op, position: int) -> OperandEffect:
    return _updated(op.results)


def unknown(op: Op, position: int) -> OperandEffect:
    """It may pass the buffer on. If it cannot, mlir-opt takes it to write there."""
    arguments = [a for region in op.regions for block in region.blocks for a in block.arguments]
    passed = [value for value in (*op.results, *arguments) if is_tensor(value.type)]
    aliases = () if ELEMENTWISE in op.traits else passed
    return OperandEffect(reads=True, writes=not passed, aliases=aliases, opaque=True)


def _insert_slice(op: tensor.InsertSliceOp, position: int) -> OperandEffect:
    if position == 0:
        return READ
    return _updated(op.results, reads=not op.box.covers(op.dest.typed(ShapedType).shape))


def _parallel_insert_slice(op: Op, position: int) -> OperandEffect:
    """All iterations fill one buffer, whose other elements must last."""
    return OperandEffect(reads=True, writes=True, pinned=True) if position else READ


def _softmax(op: Op, position: int) -> OperandEffect:
    return _updated(op.results, reads=False) if position else READ


def _reshape(op: Op, position: int) -> OperandEffect:
    """Sparse storage is always built anew, and so may a buffer that is not contiguous."""
    if position or encoding_of(op.operands[0].type) or encoding_of(op.result.type):
        return READ
    return OperandEffect(reads=op.name != "tensor.expand_shape", aliases=op.results, exact=True)


def _pad(op: Op, position: int) -> OperandEffect:
    """Sparsification reads a padded sparse tensor from the storage of the source."""
    return (
        OperandEffect(reads=True, aliases=op.results) if encoding_of(op.operands[0].type) else READ
    )


def _free(op: Op, position: int) -> OperandEffect:
    """To free a buffer is to write it: it must not be a constant, or needed later."""
    return OperandEffect(writes=True, opaque=True)


def _to_buffer(op: Op, position: int) -> OperandEffect:
    return OperandEffect(reads=True, writes="read_only" not in op.attributes)


def _materialize(op: Op, position: int) -> OperandEffect:
    return _updated(op.results, reads=False)._replace(pinned=True) if position else READ


def _transfer_write(op: vector.TransferWriteOp, position: int) -> OperandEffect:
    overwrites = (
        op.mask is None
        and not (op.parent_op and op.parent_op.name == "vector.mask")
        and op.permutation_map.is_identity
        and op.vector_type.shape == op.base_type.shape
        and all(subscript.constant_int == 0 for subscript in op.indices)
    )
    return _updated(op.results, reads=not overwrites)


def _structured(op: linalg.StructuredOp, position: int) -> OperandEffect:
    output, reads = position - len(op.inputs), op.reads_operand(position)
    if output < 0:
        return OperandEffect(reads=reads)
    # Elements that the loops skip keep their values.
    return _updated([op.results[output]], reads=reads or not op.covers_operand(position))


def _convert(op: Op, position: int) -> OperandEffect:
    """Between equal encodings it is lowered to nothing."""
    if encoding_of(op.operands[0].type) is encoding_of(op.result.type):
        return OperandEffect(reads=True, aliases=op.results)
    return READ


def _assemble(op: Op, position: int) -> OperandEffect:
    return OperandEffect(reads=True, aliases=op.results)


def _disassemble(op: Op, position: int) -> OperandEffect:
    return _updated([op.results[position - 1]], reads=False) if position else READ


def _loop(op: Op, position: int) -> OperandEffect:
    """The body is free to overwrite what it carries, and never yields another's buffer."""
    carried = position - first_carried(op)
    if carried < 0:
        return READ
    type = op.operands[position].type
    results = [result for result in op.results[carried : carried + 1] if result.type is type]
    return OperandEffect(reads=True, writes=True, aliases=results)


def _yield(op: Op, position: int) -> OperandEffect:
    parent = op.parent_op
    passes_on = parent is not None and parent.name in RUN_ONCE
    return OperandEffect(
        reads=True, aliases=receivers(Use(op, position)) if passes_on else (), pinned=True
    )


def _branch(op: Op, position: int) -> OperandEffect:
    return OperandEffect(reads=True, aliases=receivers(Use(op, position)))


_MODELS: dict[str, Model] = {
    "arith.constant": _ignore,
    "arith.select": _view,
    "bufferization.alloc_tensor": _read,
    "bufferization.dealloc_tensor": _free,
    "bufferization.materialize_in_destination": _materialize,
    "bufferization.to_buffer": _to_buffer,
    "bufferization.to_tensor": _ignore,
    "cf.br": _branch,
    "cf.cond_br": _branch,
    "cf.switch": _branch,
    "func.return": _read,
    "linalg.softmax": _softmax,
    FORALL: _update,
    "sparse_tensor.assemble": _assemble,
    "sparse_tensor.compress": _update,
    "sparse_tensor.convert": _convert,
    "sparse_tensor.disassemble": _disassemble,
    "sparse_tensor.load": _retype,
    "sparse_tensor.lvl": _ignore,
    "sparse_tensor.reinterpret_map": _retype,
    "sparse_tensor.reorder_coo": _update,
    "tensor.cast": _retype,
    "tensor.collapse_shape": _reshape,
    "tensor.concat": _read,
    "tensor.dim": _ignore,
    "tensor.empty": _ignore,
    "tensor.expand_shape": _reshape,
    "tensor.extract": _read,
    "tensor.extract_slice": _view,
    "tensor.from_elements": _ignore,
    "tensor.generate": _ignore,
    "tensor.insert": _update,
    "tensor.insert_slice": _insert_slice,
    "tensor.pad": _pad,
    "tensor.parallel_insert_slice": _parallel_insert_slice,
    "tensor.rank": _ignore,
    "tensor.reshape": _reshape,
    "tensor.splat": _ignore,
    "vector.gather": _read,
    "vector.scatter": _update,
    "vector.transfer_read": _read,
    "vector.transfer_write": _transfer_write,
    **dict.fromkeys(RUN_ONCE, _ignore),
    **dict.fromkeys((*LOOPS, WHILE), _loop),
}


def is_structured(op: Op) -> bool:
    return op.dialect == "linalg" and bool(op.regions)


def model_of(op: Op) -> Model | None:
    """None for an op that nothing is known about. Calls are up to their callees."""
    if op.name == "arith.select" and is_tensor(op.operands[0].type):
        return None
    if op.name in _MODELS:
        return _MODELS[op.name]
    if TERMINATOR in op.traits:
        parent = op.parent_op
        return _yield if parent is not None and parent.name in _MODELS else None
    if is_structured(op):
        return _structured
    return _read if op.dialect == "sparse_tensor" else None


def is_blank(value: Value) -> bool:
    """Whether the tensor was just allocated: undefined if dense, and without entries if sparse."""
    op = value.op
    if op is not None and op.name == "bufferization.alloc_tensor":
        return not any(is_tensor(type) for type in op.operand_types)
    return op is not None and op.name == "tensor.empty"


def gives_writable_buffers(op: Op) -> bool:
    if op.name == "bufferization.to_tensor":
        return "writable" in op.attributes and "restrict" in op.attributes
    return op.name != "arith.constant"


def works_in_step(op: Op, read: int, written: int) -> bool:
    """Whether `op` reads each element of one operand only just before it writes the other's."""
    if not is_structured(op) or any(map(encoding_of, op.operand_types)):
        return False
    structured: Any = op
    maps = structured.indexing_maps
    return not structured.has_reduction and maps[read].is_identity and maps[written].is_identity
