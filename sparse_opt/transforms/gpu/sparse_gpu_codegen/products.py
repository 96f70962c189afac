"""Which kernels are products of the sparse library, and which of those it can take."""

from __future__ import annotations

from collections.abc import Sequence
from enum import Enum
from typing import NamedTuple

from sparse_opt.dialects import arith, linalg, sparse_tensor
from sparse_opt.formats import encoding_of, is_sparse
from sparse_opt.formats.levels import has_sparse_level
from sparse_opt.ir import (
    AffineDim,
    AffineMap,
    Op,
    Region,
    Type,
    Value,
    bf16,
    element_type,
    f16,
    f32,
    f64,
)
from sparse_opt.ir.effects import is_effect_free
from sparse_opt.transforms.gpu.sparse_gpu_codegen.matrix_formats import (
    Format,
    block_size,
    format_of,
)


class Product(Enum):
    SPMV = "SpMV"
    SPMM = "SpMM"
    SPMM_2_4 = "2:4 SpMM"
    SPGEMM = "SpGEMM"
    SDDMM = "SDDMM"


def _maps(loops: int, *subscripts: Sequence[int]) -> tuple[AffineMap, ...]:
    return tuple(AffineMap(loops, 0, tuple(map(AffineDim, dims))) for dims in subscripts)


_MATVEC = _maps(2, (0, 1), (1,), (0,)), ("parallel", "reduction")
_MATMUL = _maps(3, (0, 2), (2, 1), (0, 1)), ("parallel", "parallel", "reduction")
_SUMS = arith.AddFOp, arith.AddIOp
_PRODUCTS = arith.MulFOp, arith.MulIOp

_LEFT_FACTOR = Format.COO, Format.CSR, Format.CSC
_FORMATS: dict[Product, tuple[Sequence[Format], ...]] = {
    Product.SPMV: (_LEFT_FACTOR, (), ()),
    Product.SPMM: (_LEFT_FACTOR, (), ()),
    Product.SPMM_2_4: ((Format.TWO_OF_FOUR,), (), ()),
    Product.SPGEMM: ((Format.CSR,),) * 3,
    Product.SDDMM: ((), (), (Format.CSR, Format.BSR)),
}
"""For each operand; none for a plain tensor."""
_CUSPARSE_BLOCKS = [1 << n for n in range(8)]
_ROLES = "left factor", "right factor", "output"


def product_of(op: Op) -> Product | None:
    if not isinstance(op, linalg.GenericOp) or len(op.results) != 1:
        return None
    loops = op.indexing_maps, op.iterator_types
    if loops not in (_MATVEC, _MATMUL) or not any(map(is_sparse, op.operand_types)):
        return None
    if not _accumulates_product(op):
        return Product.SDDMM if loops == _MATMUL and _accumulates_where_stored(op) else None
    if loops == _MATVEC:
        return Product.SPMV
    a, b, _ = op.operand_types
    if has_sparse_level(a) and has_sparse_level(b):
        return Product.SPGEMM
    encoding = encoding_of(a)
    return Product.SPMM_2_4 if encoding and encoding.lvl_types[-1].is_padded else Product.SPMM


def _is_op_of(value: Value | None, kinds: tuple[type[Op], ...], pair: Sequence[Value]) -> bool:
    op = value.op if value else None
    return isinstance(op, kinds) and list(op.operands) in (list(pair), list(reversed(pair)))


def _beside(value: Value, op: Op) -> Value | None:
    """The other of the op's first two operands."""
    x, y = op.operands[:2]
    return y if x is value else x if y is value else None


def _yielded(region: Region) -> Value | None:
    return region.entry.terminator.operands[0] if region.blocks else None


def _accumulates_product(op: linalg.GenericOp) -> bool:
    """c + a * b"""
    *factors, c = op.body.arguments
    total = op.yielded[0].op
    return isinstance(total, _SUMS) and _is_op_of(_beside(c, total), _PRODUCTS, factors)


def _accumulates_where_stored(op: linalg.GenericOp) -> bool:
    """reduce(c, unary(c) present={a * b} absent={}) {x + y}"""
    *factors, c = op.body.arguments
    total = op.yielded[0].defined_by(sparse_tensor.ReduceOp)
    term = _beside(c, total) if total else None
    sample = term.defined_by(sparse_tensor.UnaryOp) if term else None
    return (
        total is not None
        and sample is not None
        and sample.x is c
        and not sample.absent_region.blocks
        and _is_op_of(_yielded(sample.present_region), _PRODUCTS, factors)
        and _is_op_of(_yielded(total.region), _SUMS, total.region.entry.arguments)
    )


def uncompressed(matrix: Value) -> Value | None:
    """The plain tensor that a 2:4 matrix is made from. The library compresses that itself."""
    conversion = matrix.defined_by(sparse_tensor.ConvertOp)
    return conversion.source if conversion and not is_sparse(conversion.source.type) else None


def _missing_from_cusparse(product: Product, output: Type) -> str | None:
    element, encoding = element_type(output), encoding_of(output)
    if encoding and (size := block_size(encoding)) not in _CUSPARSE_BLOCKS:
        return f"with blocks of {size}x{size}"
    elements = {Product.SPMM_2_4: (f16, bf16), Product.SDDMM: (f16, f32, f64)}
    return None if element in elements.get(product, (f16, bf16, f32, f64)) else f"in {element}"


class Library(NamedTuple):
    has_runtime_storage: bool
    """Only LLVM's runtime library gives each level of COO a contiguous array."""
    is_cusparse: bool

    def overwrites_output(self, op: Op) -> bool:
        product = product_of(op)
        return product not in (None, Product.SPGEMM) and not self.obstacle(op, product)

    def obstacle(self, op: Op, product: Product) -> str | None:
        name = product.value
        for role, operand, formats in zip(_ROLES, op.operands, _FORMATS[product], strict=True):
            if need := self._unmet_need(operand, formats):
                return f"the {role} of the library's {name} {need}"
        if product is Product.SPMM_2_4 and uncompressed(op.operands[0]) is None:
            return f"the left factor of the library's {name} must be a convert of a plain tensor"
        if self.is_cusparse and (missing := _missing_from_cusparse(product, op.result.type)):
            return f"cuSPARSE has no {name} {missing}"
        for inner in op.children():
            if not is_effect_free(inner):
                return f"the library's {name} would not run its '{inner.name}'"
        return None

    def _unmet_need(self, operand: Value, formats: Sequence[Format]) -> str | None:
        encoding, format = encoding_of(operand.type), format_of(operand.type)
        if not formats:
            return "must have no encoding" if encoding else None
        if encoding and encoding.is_slice:
            return "cannot be a slice"
        if encoding is None or format not in formats:
            return "must be " + " or ".join(format.value for format in formats)
        if any(0 < width < 16 for width in (encoding.pos_width, encoding.crd_width)):
            return "needs positions and coordinates of at least 16 bits"
        if format is Format.COO and not (self.has_runtime_storage or self.is_cusparse):
            return "can be COO only with enable-runtime-library"
        return None
