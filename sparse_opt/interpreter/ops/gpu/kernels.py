"""What a thread does alone: it asks where it stands, finds its shared memory, and prints."""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from typing import Any

from sparse_opt.dialects import gpu
from sparse_opt.dialects.scalar_table.integers import wrap_unsigned
from sparse_opt.interpreter.device.frames import KernelCode, on_device
from sparse_opt.interpreter.device.threads import WARP
from sparse_opt.interpreter.faults import Fault, Unsupported
from sparse_opt.interpreter.machine import Frame, Function, runs
from sparse_opt.ir import FloatType, Op, Type, bit_width
from sparse_opt.ir.attributes import wrap_signed

_Index = Callable[[KernelCode, int], int]

_IDS: dict[type[Op], _Index] = {
    gpu.ThreadIdOp: lambda code, axis: code.thread.ids[axis],
    gpu.BlockIdOp: lambda code, axis: code.thread.block.ids[axis],
    gpu.GlobalIdOp: lambda code, axis: (
        code.thread.block.ids[axis] * code.block[axis] + code.thread.ids[axis]
    ),
    gpu.ClusterIdOp: lambda code, axis: code.thread.block.ids[axis] // code.cluster[axis],
    gpu.ClusterBlockIdOp: lambda code, axis: code.thread.block.ids[axis] % code.cluster[axis],
    gpu.LaneIdOp: lambda code, _: code.thread.lane,
    gpu.SubgroupIdOp: lambda code, _: code.thread.number // WARP,
}
_SIZES: dict[type[Op], _Index] = {
    gpu.BlockDimOp: lambda code, axis: code.block[axis],
    gpu.GridDimOp: lambda code, axis: code.grid[axis],
    gpu.ClusterDimOp: lambda code, axis: code.grid[axis] // code.cluster[axis],
    gpu.ClusterDimBlocksOp: lambda code, axis: code.cluster[axis],
    gpu.SubgroupSizeOp: lambda code, _: WARP,
    gpu.NumSubgroupsOp: lambda code, _: -(-math.prod(code.block) // WARP),
}


@runs(*_IDS, *_SIZES)
def _index(op: gpu.IndexOp, frame: Frame) -> Function:
    code, index = on_device(frame).code, (_IDS | _SIZES)[type(op)]
    axis = op.axis if isinstance(op, gpu.AxisIndexOp) else 0
    if op.upper_bound is None:
        return lambda: index(code, axis)
    bound = op.upper_bound.value

    def bounded() -> int:
        value = index(code, axis)
        if value + (type(op) in _IDS) > bound:
            raise Fault(f"gives {value}, but promises an upper bound of {bound}")
        return value

    return bounded


@runs(gpu.DynamicSharedMemoryOp)
def _dynamic_shared_memory(op: Op, frame: Frame) -> Function:
    code = on_device(frame).code
    return lambda: code.thread.block.dynamic_memory


_CONVERSION = re.compile(r"%([-+ #0]*\d*(?:\.\d*)?)(hh|h|ll|l|z|j|t|)(.?)", re.DOTALL)
_WIDTHS = {"hh": 8, "h": 16, "": 32}


def _formatted(conversion: re.Match[str], value: Any, type: Type) -> str:
    flags, length, letter = conversion.groups()
    if not letter or letter not in "diuxXocfFeEgG":
        raise Unsupported(f"has the conversion {conversion[0]!r}, which the interpreter lacks")
    if (letter in "fFeEgG") != isinstance(type, FloatType):
        raise Fault(f"prints {type} with {conversion[0]!r}")
    if letter not in "fFeEgG":
        width = min(_WIDTHS.get(length, 64), 8 if letter == "c" else 64)
        value = wrap_unsigned(value, bit_width(type)) if bit_width(type) < width else value
        value = (wrap_signed if letter in "di" else wrap_unsigned)(value, width)
    return str(f"%{flags}{letter}" % value)


@runs(gpu.PrintfOp)
def _printf(op: gpu.PrintfOp, frame: Frame) -> Function:
    def run(*values: Any) -> None:
        arguments = zip(values, op.operand_types, strict=True)

        def fill(conversion: re.Match[str]) -> str:
            if conversion[3] == "%":
                return "%"
            argument = next(arguments, None)
            if argument is None:
                raise Fault(f"has no argument for {conversion[0]!r}")
            return _formatted(conversion, *argument)

        frame.machine.write(_CONVERSION.sub(fill, op.format.value.partition("\0")[0]))

    return run
