"""Programs in the gpu dialect that run one product of the sparse library on host arrays."""

import itertools

import ml_dtypes
import numpy as np

ELEMENTS = {
    "f16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "f32": np.float32,
    "f64": np.float64,
    "i8": np.int8,
    "i16": np.int16,
    "i32": np.int32,
    "i64": np.int64,
    "complex<f32>": np.complex64,
    "complex<f64>": np.complex128,
}
_NAMES = {np.dtype(dtype): name for name, dtype in ELEMENTS.items()}


class Program:
    """Its ops form one chain of tokens. A buffer is a name and a type."""

    def __init__(self):
        self.arguments, self._parameters, self._results, self._buffers = [], [], [], []
        self._lines, self._numbers, self._token = ["%t = gpu.wait async"], itertools.count(), "%t"
        self._endings = []

    def _name(self):
        return f"%v{next(self._numbers)}"

    def host(self, text):
        name = self._name()
        self._lines.append(f"{name} = {text}")
        return name

    def index(self, *numbers):
        return ", ".join(self.host(f"arith.constant {number} : index") for number in numbers)

    def op(self, name, rest, results=0):
        *names, token = [self._name() for _ in range(results + 1)]
        self._lines.append(
            f"{', '.join([*names, token])} = gpu.{name} async [{self._token}] {rest}"
        )
        self._token = token
        return names[0] if results == 1 else names

    def allocate(self, size, element="i8"):
        type = f"memref<?x{element}>"
        self._buffers.append((self.op("alloc", f"({size}) : {type}", 1), type))
        return self._buffers[-1]

    def upload(self, array):
        element = _NAMES[array.dtype]
        name, type = self.allocate(self.index(array.size), "index" if element == "i64" else element)
        parameter = self._name()
        self.arguments.append(array.ravel())
        self._parameters.append(f"{parameter}: {type}")
        self.op("memcpy", f"{name}, {parameter} : {type}, {type}")
        return name, type

    def give(self, buffer):
        name, type = buffer
        size = self.host(f"memref.dim {name}, {self.index(0)} : {type}")
        result = self.host(f"memref.alloc({size}) : {type}")
        self.op("memcpy", f"{result}, {name} : {type}, {type}")
        self._results.append((result, type))

    def dense(self, array):
        """Its handle and its buffer."""
        buffer, types = self.upload(array), ", ".join(["index"] * array.ndim)
        rest = f"{buffer[0]}, {self.index(*array.shape)} : {types} into {buffer[1]}"
        handle = self.op("create_dn_tensor", rest, 1)
        self._endings.append(("destroy_dn_tensor", handle))
        return handle, buffer

    def describe(self, op, head, buffers):
        handle = self.op(op, f"{head}, {listed(buffers)}", 1)
        self._endings.append(("destroy_sp_mat", handle))
        return handle

    def sparse(self, matrix, format, element, widths=(64, 64)):
        """Of a SciPy array, whose values become `element`. Its handle, and its values' buffer."""
        sizes = [*matrix.shape, matrix.nnz]
        if format.startswith("coo"):
            matrix = matrix.tocsr().tocoo()
            indices = [np.stack(matrix.coords, 1)] if format == "coo_aos" else matrix.coords
        else:
            matrix = matrix.tobsr((2, 2)) if format == "bsr" else matrix.asformat(format)
            matrix.sort_indices()
            indices = matrix.indptr, matrix.indices
        if format == "bsr":
            sizes = [*(size // 2 for size in matrix.shape), len(matrix.data), 2, 2]
        typed = [a.astype(f"i{width // 8}") for a, width in zip(indices, widths, strict=False)]
        buffers = [self.upload(a) for a in (*typed, matrix.data.astype(ELEMENTS[element]))]
        return self.describe(f"create_{format}", self.index(*sizes), buffers), buffers[-1]

    def multiply(self, op, operands, compute, workspaces=1):
        types = f" : {', '.join(['index'] * workspaces)}" if op == "spmm" else ""
        sizes = self.op(f"{op}_buffer_size", f"{operands}{types} into {compute}", workspaces)
        buffers = [self.allocate(size) for size in np.atleast_1d(sizes)]
        self.op(op, f"{operands}, {listed(buffers)} into {compute}")

    def multiply_sparse(self, a, b, shape, element, widths=(64, 64)):
        """Gives the three arrays of the product."""
        types = [*("index" if width == 64 else f"i{width}" for width in widths), element]
        zero = self.index(0)
        positions = self.allocate(self.index(shape[0] + 1), types[0])
        blanks = [self.allocate(zero, type) for type in types[1:]]
        c = self.describe("create_csr", self.index(*shape, 0), [positions, *blanks])
        descriptor = self.op("spgemm_create_descr", "", 1)
        self._endings.append(("spgemm_destroy_descr", descriptor))
        operands = f"{a}, {b}, {c}, {descriptor}"
        for kind in "WORK_ESTIMATION", "COMPUTE":
            size = zero
            for _ in range(2):
                name, type = self.allocate(size)
                rest = f"{{{kind}}} {operands}, {size}, {name} : {element} into {type}"
                size = self.op("spgemm_work_estimation_or_compute", rest, 1)
        nnz = self.op("spmat_get_size", c, 3)[2]
        arrays = [positions, *(self.allocate(nnz, type) for type in types[1:])]
        self.op("set_csr_pointers", f"{c}, {listed(arrays)}")
        self.op("spgemm_copy", f"{operands} : {element}")
        for array in arrays:
            self.give(array)

    def finish(self):
        """The text."""
        for op, handle in self._endings:
            self.op(op, handle)
        for name, type in self._buffers:
            self.op("dealloc", f"{name} : {type}")
        types = ", ".join(type for _, type in self._results)
        return "\n".join(
            [
                f"func.func @main({', '.join(self._parameters)}) -> ({types}) {{",
                *self._lines,
                f"gpu.wait [{self._token}]",
                f"return {listed(self._results)}",
                "}",
            ]
        )


def listed(buffers):
    names, types = zip(*buffers, strict=True)
    return f"{', '.join(names)} : {', '.join(types)}"
