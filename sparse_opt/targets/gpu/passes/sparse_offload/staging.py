"""Lets the host print, read files and call its library on copies of device buffers."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import combinations

from sparse_opt.bufferize.sharing import is_buffer
from sparse_opt.dialects import arith, func, gpu, memref
from sparse_opt.dialects.shaped.sizes import Mixed
from sparse_opt.ir import DYNAMIC, Builder, MemRefType, Op, Value, after, before, index
from sparse_opt.targets._loops.aliasing import root_of
from sparse_opt.targets.gpu.origins import inputs_of
from sparse_opt.targets.gpu.passes.sparse_offload.program import Program


class Staging:
    def __init__(self, program: Program) -> None:
        self._program = program
        self._on_host: dict[func.FuncOp, func.FuncOp] = {}

    def _buffers(self, op: Op) -> list[Value]:
        buffers = (value for value in inputs_of(op) if is_buffer(value.type))
        return [*filter(self._program.is_on_device, dict.fromkeys(buffers))]

    def obstacle(self, op: Op) -> str | None:
        origins = self._program.origins
        roots = [*dict.fromkeys(map(root_of, self._buffers(op)))]
        written = origins.footprint(op).written
        for root in roots:
            if not isinstance(root.type, MemRefType) or not memref.layouts.strided_layout(
                root.type
            ):
                return f"the extent of a {root.type} is not known"
        if any(origins.of(a) & origins.of(b) & written for a, b in combinations(roots, 2)):
            return "it writes a buffer that may overlap another"
        return None

    def stage(self, op: Op) -> None:
        """Views are taken anew of the copy of a whole buffer, so that they still overlap."""
        origins, buffers = self._program.origins, self._buffers(op)
        written, inside = origins.footprint(op).written, {*op.walk()}
        b = Builder(before(op), op.loc)
        roots = [*dict.fromkeys(map(root_of, buffers))]
        sources = [_contiguous_cover(b, root) for root in roots]
        copies = [_download(b, source) for source in sources]
        gpu.wait(b)
        twins = {
            root: _laid_out_as(b, copy, root) for root, copy in zip(roots, copies, strict=True)
        }
        for buffer in buffers:
            for view in _views_to(buffer):
                if view.results[0] not in twins:
                    b.clone(view, twins)
            buffer.replace_uses(twins[buffer], [user for user in buffer.users if user in inside])
        self._call_host_functions(op)
        b.point = after(op)
        changed = [n for n, root in enumerate(roots) if origins.of(root) & written]
        for number in changed:
            gpu.memcpy(b, sources[number], copies[number])
        if changed:
            gpu.wait(b)
        for copy in copies:
            memref.dealloc(b, copy)

    def _call_host_functions(self, code: Op) -> None:
        for call in code.find_all(func.CallOp):
            function = self._program.origins.body_of(call)
            if function is None:
                continue
            is_new = function not in self._on_host
            if is_new:
                self._on_host[function] = self._program.copy_of(function, "host")
                self._call_host_functions(self._on_host[function])
            call.callee = self._on_host[function].symbol


def _views_to(buffer: Value) -> list[Op]:
    """From its root on."""
    root, views = root_of(buffer), []
    while buffer is not root and buffer.op:
        views.append(buffer.op)
        buffer = buffer.op.operands[0]
    return views[::-1]


def _contiguous_cover(b: Builder, buffer: Value) -> Value:
    """The memory from the start of the allocation to the last element of the buffer."""
    type = buffer.typed(MemRefType)
    if type.layout is None:
        return buffer
    parts, one = memref.extract_strided_metadata(b, buffer), arith.one(b, index)
    end, zero = arith.addi(b, parts.offset, one), arith.zero(b, index)
    for size, stride in zip(parts.sizes, parts.strides, strict=True):
        reach = arith.muli(b, arith.subi(b, size, one), stride)
        end = arith.addi(b, end, arith.maxsi(b, reach, zero))
    for size in parts.sizes:
        end = arith.select(b, arith.cmpi(b, "eq", size, zero), zero, end)
    flat = type.replace(shape=(DYNAMIC,), layout=None)
    return memref.reinterpret_cast(b, parts.base_buffer, 0, [end], [1], flat)


def _download(b: Builder, buffer: Value) -> Value:
    copy = memref.alloc(b, buffer.type, memref.dynamic_sizes(b, buffer))
    gpu.memcpy(b, copy, buffer)
    return copy


def _laid_out_as(b: Builder, copy: Value, buffer: Value) -> Value:
    type = buffer.typed(MemRefType)
    if type.layout is None:
        return copy
    parts, layout = memref.extract_strided_metadata(b, buffer), memref.layouts.strides_of(type)

    def mixed(static: Iterable[int], values: Iterable[Value]) -> list[Mixed]:
        return [value if n == DYNAMIC else n for n, value in zip(static, values, strict=True)]

    (offset,), sizes = mixed([layout.offset], [parts.offset]), mixed(type.shape, parts.sizes)
    return memref.reinterpret_cast(
        b, copy, offset, sizes, mixed(layout.strides, parts.strides), type
    )
