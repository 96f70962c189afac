"""What the named ops of each family have in common. `catalogue` lists their members."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar, cast

from sparse_opt.dialects import arith
from sparse_opt.dialects.linalg import builders
from sparse_opt.dialects.linalg.attributes import (
    LIST_OF_MAPS,
    MEMOIZED_MAPS,
    PARALLEL,
    REDUCTION,
    ElementwiseKind,
)
from sparse_opt.dialects.linalg.named import Casting, NamedOp, PointwiseOp
from sparse_opt.dialects.linalg.scalars import apply, arity, convert
from sparse_opt.ir import (
    AffineDim,
    AffineExpr,
    AffineMap,
    ArrayAttr,
    Attr,
    Builder,
    DenseElementsAttr,
    OptionalAttr,
    Value,
    f64,
    i32,
    i64,
)
from sparse_opt.ir.memos import remembered

_WINDOW_AXES = "DHW"


class FunctionOp(PointwiseOp):
    """Applies one scalar function to each element."""

    function: ClassVar[str]

    @property
    def input_count(self) -> int:
        return arity(self.function)

    def compute(self, b: Builder, elements: Sequence[Value]) -> Value:
        return apply(b, self.function, *elements[:-1])


class UserMapped(NamedOp):
    """Takes `indexing_maps` in place of its default ones."""

    maps = OptionalAttr(ArrayAttr, key="indexing_maps", where=LIST_OF_MAPS)

    @property
    def indexing_maps(self) -> tuple[AffineMap, ...]:
        given = self.maps.items if self.maps else self.default_maps
        return cast("tuple[AffineMap, ...]", given or ())

    def add_body(self) -> None:
        super().add_body()
        if self.maps is None and self.default_maps:
            self.maps = ArrayAttr(self.default_maps)


class ElementwiseOp(UserMapped, PointwiseOp, name="linalg.elementwise"):
    kind = Attr(ElementwiseKind)

    @property
    def input_count(self) -> int:
        return arity(self.kind.value)

    @property
    def default_maps(self) -> tuple[AffineMap, ...]:
        return (AffineMap.identity(self.loop_count),) * len(self.operands)

    def compute(self, b: Builder, elements: Sequence[Value]) -> Value:
        return apply(b, self.kind.value, *elements[:-1])


class EinsumOp(NamedOp):
    """Has fixed loops and subscripts, a letter each: see `catalogue`."""

    loops: ClassVar[str]
    subscripts: ClassVar[tuple[str, ...]]

    @property
    def input_count(self) -> int:
        return len(self.subscripts) - 1

    @property
    def iterator_types(self) -> tuple[str, ...]:
        return tuple(PARALLEL if loop in self.subscripts[-1] else REDUCTION for loop in self.loops)

    @property
    def default_maps(self) -> tuple[AffineMap, ...]:
        return _einsum_maps(self.loops, self.subscripts, (1, 1, 1), (1, 1, 1))

    @property
    def indexing_maps(self) -> tuple[AffineMap, ...]:
        return self.default_maps

    def verify(self) -> None:
        super().verify()
        if "indexing_maps" not in self.declared.inherent:
            # mlir-opt's verifier leaves this behind, and its generic form shows it.
            self.attributes[MEMOIZED_MAPS] = ArrayAttr(self.indexing_maps)


@remembered
def _einsum_maps(
    loops: str, subscripts: tuple[str, ...], strides: tuple[int, ...], dilations: tuple[int, ...]
) -> tuple[AffineMap, ...]:
    plain: dict[str, AffineExpr] = {loop: AffineDim(n) for n, loop in enumerate(loops)}
    sliding = dict(plain)
    axes = [axis for axis in _WINDOW_AXES if axis in loops]
    for axis, stride, dilation in zip(axes, strides, dilations, strict=False):
        sliding[axis] = plain[axis] * stride + plain[axis.lower()] * dilation
    return tuple(
        AffineMap(len(loops), 0, tuple((plain if n else sliding)[letter] for letter in letters))
        for n, letters in enumerate(subscripts)
    )


def _add_product(b: Builder, elements: Sequence[Value], *, unsigned: bool = False) -> Value:
    """out + a * b, or with zero points, out + (a - a0) * (b - b0)."""
    *inputs, total = elements
    factors = []
    for position in (0, 1):
        factor = convert(b, inputs[position], total.type, unsigned=unsigned)
        if inputs[2:]:
            factor = apply(b, "sub", factor, convert(b, inputs[2 + position], total.type))
        factors.append(factor)
    return apply(b, "add", total, apply(b, "mul", *factors))


class ProductOp(EinsumOp):
    def compute(self, b: Builder, elements: Sequence[Value]) -> Value:
        return _add_product(b, elements)


class MatrixProductOp(UserMapped, Casting, EinsumOp):
    """Its maps may transpose or broadcast an input."""

    def compute(self, b: Builder, elements: Sequence[Value]) -> Value:
        return _add_product(b, elements, unsigned=self.is_unsigned)

    def verify_signature(self) -> None:
        super().verify_signature()
        for n, (map, default) in enumerate(zip(self.indexing_maps, self.default_maps, strict=True)):
            if not map.is_projected_permutation or not set(map.results) <= set(default.results):
                raise self.error(
                    f"may only transpose or broadcast {default.text} in indexing map #{n};"
                    " use linalg.contract for other products"
                )


class ContractOp(UserMapped, Casting, name="linalg.contract"):
    @property
    def input_count(self) -> int:
        return 2

    @property
    def iterator_types(self) -> tuple[str, ...]:
        output = self.indexing_maps[-1]
        loops = map(AffineDim, range(output.dim_count))
        return tuple(PARALLEL if loop in output.results else REDUCTION for loop in loops)

    def compute(self, b: Builder, elements: Sequence[Value]) -> Value:
        return _add_product(b, elements, unsigned=self.is_unsigned)

    def verify_signature(self) -> None:
        maps = self.indexing_maps
        if len(maps) != len(self.operands) or not all(m.is_projected_permutation for m in maps):
            raise self.error("needs indexing_maps that pick distinct loops for each operand")
        super().verify_signature()
        left, right, output = (set(map.results) for map in maps)
        if not (left & right) - output:
            raise self.error("needs a loop that runs over both inputs but not over the output")
        if (left ^ right) - output:
            raise self.error("has a loop that runs over one input only, and not over the output")


class WindowOp(EinsumOp):
    """Slides a window over its first input."""

    strides = OptionalAttr(DenseElementsAttr)
    dilations = OptionalAttr(DenseElementsAttr)

    @property
    def indexing_maps(self) -> tuple[AffineMap, ...]:
        steps = self._per_axis("strides"), self._per_axis("dilations")
        return _einsum_maps(self.loops, self.subscripts, *steps)

    def _per_axis(self, key: str) -> tuple[int, ...]:
        axes = sum(axis in self.loops for axis in _WINDOW_AXES)
        given = self.attributes.get(key)
        if not isinstance(given, DenseElementsAttr):
            return (1,) * axes
        if given.type.shape != (axes,) or given.type.element is not i64:
            raise self.error(f"needs {key} of type tensor<{axes}xi64>, not {given.type}")
        return cast("tuple[int, ...]", given.all_raws)


class ConvolutionOp(WindowOp, ProductOp):
    pass


class PoolingOp(WindowOp):
    """Its second input gives only the shape of the window."""

    function: ClassVar[str]

    def compute(self, b: Builder, elements: Sequence[Value]) -> Value:
        element, _, total = elements
        unsigned = self.function.endswith("unsigned")
        return apply(b, self.function, total, convert(b, element, total.type, unsigned=unsigned))


class FillRng2DOp(EinsumOp, name="linalg.fill_rng_2d"):
    """Numbers between two bounds, from a linear congruential generator fed with the indices."""

    loops = "mn"
    subscripts = ("", "", "", "mn")

    def compute(self, b: Builder, elements: Sequence[Value]) -> Value:
        low, high, state, output = elements
        offset = convert(b, arith.number(b, 2**31 - 1, i64), f64)
        column, row = (convert(b, builders.index(b, loop), i32) for loop in (1, 0))
        for coordinate in (row, column):
            state = apply(b, "add", coordinate, state)
            state = apply(b, "mul", state, convert(b, arith.number(b, 1103515245, i64), i32))
            state = apply(b, "add", state, convert(b, arith.number(b, 12345, i64), i32))
        drawn = apply(b, "add", offset, convert(b, state, f64))
        scale = apply(b, "mul", apply(b, "sub", high, low), arith.number(b, 2.3283064e-10, f64))
        return convert(b, apply(b, "add", apply(b, "mul", drawn, scale), low), output.type)
