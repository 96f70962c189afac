"""Small matrices that the lanes of a subgroup hold together, and multiply on tensor cores."""

from __future__ import annotations

from collections.abc import Sequence

from sparse_opt.dialects.memref.layouts import strided_layout
from sparse_opt.ir import (
    Attr,
    DialectType,
    EnumAttr,
    Flag,
    IntegerAttr,
    IntegerType,
    Malformed,
    MemRefType,
    Op,
    Operand,
    Operands,
    Result,
    Speller,
    Type,
    VectorType,
    f16,
    f32,
    f64,
    i8,
    i32,
    index,
)
from sparse_opt.ir.constraints import (
    FLOAT,
    INDEX,
    MEMREF,
    SIGNLESS_INTEGER,
    Constraint,
    containing,
    derived,
    instance_of,
)
from sparse_opt.ir.effects import READ, WRITE
from sparse_opt.ir.traits import PURE
from sparse_opt.syntax import Tree, reads

_BYTES = (IntegerType(8, "s"), IntegerType(8, "u"))
_FLOATS = (f16, f32, f64)
_ROLES = ("AOp", "BOp", "COp")


class MatrixType(DialectType, name="gpu.mma_matrix"):
    """`role` is its place in `C += A * B`, which decides how its elements lie in the lanes."""

    rows: int
    cols: int
    element: Type
    role: str

    def body(self, sp: Speller) -> str:
        return f'<{self.rows}x{self.cols}x{sp(self.element)}, "{self.role}">'


@reads(MatrixType, '"<" [SHAPE] TYPE "," STRING ">"')
def _read_matrix(kind: type[MatrixType], tree: Tree) -> MatrixType:
    shape, element, role = tree
    sizes = [size.strip() for size in shape.text.split("x")[:-1]] if shape else []
    if len(sizes) != 2 or not all(size.isdigit() and len(size) < 19 for size in sizes):
        raise Malformed("a matrix needs two static sizes, as in 16x16xf16")
    if element not in (*_BYTES, i32, *_FLOATS):
        raise Malformed(f"a matrix holds si8, ui8, i32, f16, f32 or f64, not {element}")
    if role not in _ROLES:
        raise Malformed(f'a matrix is an "AOp", a "BOp" or a "COp", not "{role}"')
    return kind(int(sizes[0]), int(sizes[1]), element, role)


def _matrix(role: str, elements: Sequence[Type]) -> Constraint:
    return Constraint(
        f'a matrix "{role}" of {" or ".join(map(str, elements))}',
        lambda t: isinstance(t, MatrixType) and t.role == role and t.element in elements,
    )


_MATRIX = instance_of("a !gpu.mma_matrix", MatrixType)
_BUFFER = containing(
    MEMREF,
    Constraint(
        "i8, i32, f16, f32 or f64, or a vector of those of rank 1",
        lambda t: (
            (t.element if isinstance(t, VectorType) and t.rank == 1 else t) in (i8, i32, *_FLOATS)
        ),
    ),
)
_ELEMENT = derived(lambda matrix: matrix.element, "matrix")


class MatrixTransferOp(Op):
    """Rows start `lead_dimension` elements apart."""

    lead_dimension = Attr(
        IntegerAttr, key="leadDimension", where=("an index", lambda n: n.type is index)
    )
    transpose = Flag()

    def verify_layout(self, type: MemRefType) -> None:
        layout = strided_layout(type)
        if layout is None or layout.strides[-1:] not in ((), (1,)):
            raise self.error(f"needs a last dimension of stride 1, which {type} lacks")


class LoadMatrixOp(MatrixTransferOp, name="gpu.subgroup_mma_load_matrix"):
    syntax = "$memref `[` $indices `]` attr-dict `:` type($memref) `->` type($matrix)"
    memref = Operand(_BUFFER, effect=READ)
    indices = Operands(INDEX)
    matrix = Result(_MATRIX)

    def verify_signature(self) -> None:
        self.verify_layout(self.memref.typed(MemRefType))


class StoreMatrixOp(MatrixTransferOp, name="gpu.subgroup_mma_store_matrix"):
    syntax = "$matrix `,` $memref `[` $indices `]` attr-dict `:` type($matrix) `,` type($memref)"
    matrix = Operand(_matrix("COp", (*_BYTES, i32, *_FLOATS)))
    memref = Operand(_BUFFER, effect=WRITE)
    indices = Operands(INDEX)

    def verify_signature(self) -> None:
        self.verify_layout(self.memref.typed(MemRefType))


class MatrixComputeOp(Op, name="gpu.subgroup_mma_compute", traits=[PURE]):
    """`a * b + c`"""

    syntax = "$a `,` $b `,` $c attr-dict `:` type($a) `,` type($b) `->` type($output)"
    a = Operand(_matrix("AOp", _BYTES + _FLOATS))
    b = Operand(_matrix("BOp", _BYTES + _FLOATS))
    c = Operand(_matrix("COp", (i32, *_FLOATS)), type="output")
    a_transpose = Flag()
    b_transpose = Flag()
    output = Result(_MATRIX)

    def verify_signature(self) -> None:
        a, b, c = (value.typed(MatrixType) for value in self.operands)
        if (a.cols, a.rows, b.cols) != (b.rows, c.rows, c.cols):
            shapes = [f"{matrix.rows}x{matrix.cols}" for matrix in (a, b, c)]
            raise self.error("cannot multiply {} by {} into {}".format(*shapes))


class ConstantMatrixOp(Op, name="gpu.subgroup_mma_constant_matrix", traits=[PURE]):
    syntax = "$value attr-dict `:` type($matrix)"
    value = Operand(Constraint("other than f64", lambda type: type is not f64), type=_ELEMENT)
    matrix = Result(_MATRIX)


class ExtractThreadLocalOp(Op, name="gpu.subgroup_mma_extract_thread_local", traits=[PURE]):
    """One of the elements that this lane holds."""

    syntax = "$matrix `[` $indices `]` attr-dict `:` type($matrix) `->` type($value)"
    matrix = Operand(_MATRIX)
    indices = Operands(INDEX)
    value = Result(SIGNLESS_INTEGER | FLOAT, type=_ELEMENT)


class InsertThreadLocalOp(Op, name="gpu.subgroup_mma_insert_thread_local", traits=[PURE]):
    syntax = (
        "$value `,` $matrix `[` $indices `]` attr-dict"
        " `:` type($value) `,` type($matrix) `->` type($output)"
    )
    value = Operand(SIGNLESS_INTEGER | FLOAT, type=_ELEMENT)
    matrix = Operand(_MATRIX)
    indices = Operands(INDEX)
    output = Result(_MATRIX)


class ElementwiseKind(EnumAttr, name="gpu.mma_element_wise"):
    cases = (
        *("addf", "mulf", "subf", "maxf", "minf", "divf", "addi", "muli", "subi", "divs", "divu"),
        *("negatef", "negates", "extf"),
    )
    bracketed = False


class MatrixElementwiseOp(Op, name="gpu.subgroup_mma_elementwise", traits=[PURE]):
    syntax = "$kind $inputs attr-dict `:` functional-type($inputs, $output)"
    inputs = Operands(_MATRIX)
    kind = Attr(ElementwiseKind, key="opType")
    output = Result(_MATRIX)
