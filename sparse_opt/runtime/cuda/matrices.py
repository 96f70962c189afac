"""Operands of the sparse libraries, as plain values that point at device memory."""

from __future__ import annotations

from enum import Enum
from typing import NamedTuple

from sparse_opt.runtime.cuda.libraries import DataType, IndexType, Operation


class Element(NamedTuple):
    name: str
    code: DataType
    size: int
    one: bytes

    def __str__(self) -> str:
        return self.name

    @property
    def is_complex(self) -> bool:
        return self.name.startswith("complex")


def _real(name: str, code: DataType, size: int, one: int) -> Element:
    return Element(name, code, size, one.to_bytes(size, "little"))


def _complex(part: Element, code: DataType) -> Element:
    return Element(f"complex<{part}>", code, 2 * part.size, part.one + bytes(part.size))


F16 = _real("f16", DataType.CUDA_R_16F, 2, 0x3C00)
BF16 = _real("bf16", DataType.CUDA_R_16BF, 2, 0x3F80)
F32 = _real("f32", DataType.CUDA_R_32F, 4, 0x3F80 << 16)
F64 = _real("f64", DataType.CUDA_R_64F, 8, 0x3FF0 << 48)
I8 = _real("i8", DataType.CUDA_R_8I, 1, 1)
I16 = _real("i16", DataType.CUDA_R_16I, 2, 1)
I32 = _real("i32", DataType.CUDA_R_32I, 4, 1)
I64 = _real("i64", DataType.CUDA_R_64I, 8, 1)
COMPLEX_F16 = _complex(F16, DataType.CUDA_C_16F)
COMPLEX_BF16 = _complex(BF16, DataType.CUDA_C_16BF)
COMPLEX_F32 = _complex(F32, DataType.CUDA_C_32F)
COMPLEX_F64 = _complex(F64, DataType.CUDA_C_64F)

ELEMENTS: dict[int, Element] = {
    element.code: element
    for element in (
        *(F16, BF16, F32, F64, I8, I16, I32, I64),
        *(COMPLEX_F16, COMPLEX_BF16, COMPLEX_F32, COMPLEX_F64),
        _complex(I8, DataType.CUDA_C_8I),
        _complex(I16, DataType.CUDA_C_16I),
        _complex(I32, DataType.CUDA_C_32I),
    )
}
INDEX_TYPES = {
    2: IndexType.CUSPARSE_INDEX_16U,
    4: IndexType.CUSPARSE_INDEX_32I,
    8: IndexType.CUSPARSE_INDEX_64I,
}
"""By their size in bytes."""

AS_IS = Operation.CUSPARSE_OPERATION_NON_TRANSPOSE
TRANSPOSED = Operation.CUSPARSE_OPERATION_TRANSPOSE


class Dense(NamedTuple):
    """A vector, or a matrix in row-major order."""

    address: int
    shape: tuple[int, ...]
    element: Element

    def __str__(self) -> str:
        return "x".join(map(str, (*self.shape, self.element)))


class Indices(NamedTuple):
    address: int
    size: int
    """Of each, in bytes."""
    stride: int = 1


class Format(Enum):
    COO = "COO"
    CSR = "CSR"
    CSC = "CSC"
    BSR = "BSR"


class Sparse(NamedTuple):
    """COO is sorted by rows. For BSR the three sizes count blocks, which are row-major."""

    format: Format
    rows: int
    cols: int
    nnz: int
    outer: Indices
    """The positions, or the row coordinates of COO."""
    inner: Indices
    values: int
    element: Element
    block: tuple[int, int] = (1, 1)

    def __str__(self) -> str:
        return f"{self.format.name} {Dense(0, self.shape, self.element)}"

    @property
    def shape(self) -> tuple[int, int]:
        return self.rows * self.block[0], self.cols * self.block[1]

    @property
    def outer_length(self) -> int:
        if self.format is Format.COO:
            return self.nnz
        return 1 + (self.cols if self.format is Format.CSC else self.rows)


Matrix = Dense | Sparse
