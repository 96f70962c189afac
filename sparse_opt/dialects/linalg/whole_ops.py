"""Ops that stand for several loop nests: softmax, and the steps of Winograd's convolution."""

from __future__ import annotations

from collections.abc import Sequence

from sparse_opt.dialects.linalg.structured import shape_of
from sparse_opt.dialects.shaped.sizes import verify_same_element
from sparse_opt.ir import (
    DYNAMIC,
    Attr,
    IntegerAttr,
    MemRefType,
    Op,
    Operand,
    Result,
    Results,
    TensorType,
    i32,
)
from sparse_opt.ir.constraints import MEMREF, TENSOR, ranked
from sparse_opt.ir.effects import READ, WRITE, Effect
from sparse_opt.ir.types import compatible_shapes

_OPERANDS = "`ins` `(` $input `:` type($input) `)` `outs` `(` $output `:` type($output) `)`"


class SoftmaxOp(Op, name="linalg.softmax"):
    syntax = f"attr-dict `dimension` `(` $dimension `)` {_OPERANDS} (`->` type($result_tensors)^)?"
    dimension = Attr(IntegerAttr)
    input = Operand(TENSOR | MEMREF)
    output = Operand(TENSOR | MEMREF)
    result_tensors = Results(TENSOR)

    def verify_signature(self) -> None:
        shape, dimension = shape_of(self.input), self.dimension.value
        verify_same_element(self, self.input, self.output)
        if not compatible_shapes(shape, shape_of(self.output)):
            raise self.error(f"needs {self.input.type} and {self.output.type} to have one shape")
        if not 0 <= dimension < len(shape):
            raise self.error(f"runs along dimension {dimension}, which {self.input.type} lacks")
        if self.result_types != [self.output.type] * isinstance(self.output.type, TensorType):
            raise self.error("gives the tensor that it writes to, and nothing for a memref")

    def effects(self) -> Sequence[Effect]:
        all = Effect(READ, self.input), Effect(READ, self.output), Effect(WRITE, self.output)
        return [e for e in all if e.value and isinstance(e.value.type, MemRefType)]


class _WinogradOp(Op):
    """`F_m_r` computes tiles of m by m outputs with a filter of r by r."""

    syntax = f"attr-dict `fmr` `(` $fmr `)` {_OPERANDS} `->` type($transformed)"
    fmr = Attr(IntegerAttr, type=i32, cases=("F_2_3", "F_4_3", "F_2_5"))
    input = Operand(ranked(TENSOR, 4))
    output = Operand(ranked(TENSOR, 4))
    transformed = Result(TENSOR, type="output")

    def output_shape(self, m: int, r: int) -> Sequence[int]:
        raise NotImplementedError

    def verify_signature(self) -> None:
        wanted = self.output_shape(*((2, 3), (4, 3), (2, 5))[self.fmr.value])
        if not compatible_shapes(wanted, shape_of(self.output)):
            type = self.output.typed(TensorType)
            raise self.error(f"needs the output {type.replace(shape=tuple(wanted))}, not {type}")


class WinogradFilterTransformOp(_WinogradOp, name="linalg.winograd_filter_transform"):
    def output_shape(self, m: int, r: int) -> Sequence[int]:
        filters, *window, channels = shape_of(self.input)
        if not set(window) <= {1, r} or r not in window:
            raise self.error(f"needs a filter of {r} by {r}, {r} by 1, or 1 by {r}")
        return [*(1 if size == 1 else m + r - 1 for size in window), channels, filters]


class WinogradInputTransformOp(_WinogradOp, name="linalg.winograd_input_transform"):
    output = Operand(ranked(TENSOR, 6))

    def output_shape(self, m: int, r: int) -> Sequence[int]:
        batch, *image, channels = shape_of(self.input)
        sides, counts = [], []
        for size, side in zip(image, shape_of(self.output), strict=False):
            sides.append(1 if side == 1 and size != DYNAMIC else m + r - 1)
            counts.append(size if side == 1 or size == DYNAMIC else (size - r + 1) // m)
        return [*sides, *counts, batch, channels]


class WinogradOutputTransformOp(_WinogradOp, name="linalg.winograd_output_transform"):
    input = Operand(ranked(TENSOR, 6))

    def output_shape(self, m: int, r: int) -> Sequence[int]:
        shape, image = shape_of(self.input), []
        for side, count in zip(shape[:2], shape[2:4], strict=True):
            if side not in (1, m + r - 1, DYNAMIC):
                raise self.error(f"needs tiles of size {m + r - 1} or 1, not {side}")
            image.append(DYNAMIC if DYNAMIC in (side, count) else count * (1 if side == 1 else m))
        return [shape[4], *image, shape[5]]
