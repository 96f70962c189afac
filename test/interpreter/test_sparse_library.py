"""The gpu dialect's library calls against NumPy, in each format and transpose mode."""

import itertools

import numpy as np
import pytest
import scipy.sparse

import sparse_opt
from sparse_opt.interpreter import ProgramError, interpret

FORMATS = ("coo", "coo_aos", "csr", "csc", "bsr")
MODES = {
    "NON_TRANSPOSE": lambda a: a,
    "TRANSPOSE": lambda a: a.T,
    "CONJUGATE_TRANSPOSE": lambda a: a.conj().T,
}
ELEMENTS = {"int32": "i32", "int64": "index", "float16": "f16", "complex128": "complex<f64>"}
BYTES = "memref<?xi8>"
COMPLEX = "complex<f64>"


def numbers(*shape, density=1.0):
    rng = np.random.default_rng(shape)
    values = rng.integers(1, 5, shape) + 1j * rng.integers(-2, 3, shape)
    return values * (rng.random(shape) < density)


class Program:
    """Builds a function that lives on the device, whose arguments are the arrays given to it."""

    def __init__(self):
        self.lines, self.arguments, self.types = [], [], {}

    def emit(self, op, results=1):
        """Each op waits for the one before."""
        number = len(self.lines)
        names = [f"%v{number}_{n}" for n in range(results)]
        name, _, rest = op.partition(" ")
        defined = ", ".join([*names, f"%t{number}"])
        self.lines.append(f"{defined} = gpu.{name} async {rest}\ngpu.wait [%t{number}]")
        return names[0] if results == 1 else names

    def size(self, number):
        self.lines.append(f"%c{len(self.lines)} = arith.constant {number} : index")
        return f"%c{len(self.lines) - 1}"

    def array(self, array):
        name = f"%a{len(self.arguments)}"
        self.arguments.append(np.ravel(array))
        self.types[name] = f"memref<?x{ELEMENTS[array.dtype.name]}>"
        return name

    def typed(self, *names):
        return f"{', '.join(names)} : {', '.join(self.types.get(name, BYTES) for name in names)}"

    def dense(self, array):
        memory, dims = self.array(array), [self.size(size) for size in array.shape]
        types = ", ".join(["index"] * array.ndim)
        return self.emit(
            f"create_dn_tensor {memory}, {', '.join(dims)} : {types} into {self.types[memory]}"
        )

    def sparse(self, array, format):
        if format == "bsr":
            m = scipy.sparse.bsr_array(array, blocksize=(2, 3))
            sizes = [array.shape[0] // 2, array.shape[1] // 3, len(m.indices), 2, 3]
        else:
            m = scipy.sparse.coo_array(array).asformat(format[:3])
            sizes = [*array.shape, m.nnz]
        indices = [m.indptr, m.indices] if format[:3] != "coo" else m.coords
        indices = [np.stack(indices, 1)] if format == "coo_aos" else indices
        self.matrix = m
        arrays = self.typed(*map(self.array, [*indices, m.data]))
        return self.emit(f"create_{format} {', '.join(map(self.size, sizes))}, {arrays}")

    def workspace(self, size):
        return self.emit(f"alloc ({size}) : {BYTES}")

    def product(self, name, operands, type=COMPLEX, count=1):
        sizes = f": {', '.join(['index'] * count)}" * (name == "spmm")
        sizes = self.emit(f"{name}_buffer_size {operands} {sizes} into {type}", count)
        workspaces = self.typed(*map(self.workspace, sizes if count > 1 else [sizes]))
        self.emit(f"{name} {operands}, {workspaces} into {type}", 0)

    def run(self):
        """What the arrays hold afterwards."""
        arguments = ", ".join(f"{name}: {type}" for name, type in self.types.items())
        body = "\n".join(self.lines)
        text = f"""module attributes {{sparse_opt.on_device}} {{
          func.func @f({arguments}) {{\n{body}\nreturn }} }}"""
        return list(interpret(sparse_opt.parse(text), "f", self.arguments).memrefs.values())


@pytest.mark.parametrize(("format", "mode"), [*itertools.product(FORMATS, MODES)])
def test_spmv(format, mode):
    p, a = Program(), numbers(4, 6, density=0.4)
    rows, cols = MODES[mode](a).shape
    x, y = numbers(cols), numbers(rows)
    p.product("spmv", f"{p.sparse(a, format)}{{{mode}}}, {p.dense(x)}, {p.dense(y)}")
    assert np.array_equal(p.run()[-1], y + MODES[mode](a) @ x)


@pytest.mark.parametrize(
    ("format", "first", "second"), [*itertools.product(FORMATS, MODES, MODES)][::4]
)
def test_spmm_and_sddmm(format, first, second):
    a, b, c = numbers(6, 12, density=0.4), numbers(12, 18), numbers(6, 18, density=0.3)
    left, right = MODES[first](a), MODES[second](b)
    p = Program()
    operands = f"{p.sparse(left, format)}{{{first}}}, {p.dense(right)}{{{second}}}, {p.dense(c)}"
    p.product("spmm", operands)
    assert np.array_equal(p.run()[-1], (c + a @ b).ravel())

    p = Program()
    operands = f"{p.dense(left)}{{{first}}}, {p.dense(right)}{{{second}}}, {p.sparse(c, format)}"
    p.product("sddmm", operands)
    stored, result = p.matrix.copy(), p.matrix.copy()
    stored.data[...], result.data[...] = 1, p.run()[-1].reshape(result.data.shape)
    assert np.array_equal(result.toarray(), c + stored.toarray() * (a @ b))


def two_of_four(flag, a, mode="NON_TRANSPOSE"):
    p, b = Program(), np.arange(8, dtype=np.float16).reshape(4, 2)
    a = MODES[mode](np.array(a, np.float16))
    sizes = ", ".join(map(p.size, a.shape))
    matrix = p.emit(f"create_2to4_spmat {{{flag}}} {sizes}, {p.typed(p.array(a))}")
    operands = f"{matrix}{{{mode}}}, {p.dense(b)}, {p.dense(np.ones((2, 2), np.float16))}"
    p.product("spmm", operands, "f16", 3)
    pruned, _, c = p.run()
    return MODES[mode](pruned.reshape(a.shape)).tolist(), c.tolist()


def test_two_of_four():
    full, pruned = [[1, -4, 2, 3], [5, 0, 0, 0]], [[0, -4, 0, 3], [5, 0, 0, 0]]
    expected = pruned, [11, 10, 1, 6]
    assert two_of_four("PRUNE_ONLY", full) == expected
    assert two_of_four("PRUNE_AND_CHECK", full, "TRANSPOSE") == expected
    assert two_of_four("NONE", pruned) == expected
    with pytest.raises(ProgramError, match="more than two nonzeros"):
        two_of_four("NONE", full)


def spgemm(a, b, mode="NON_TRANSPOSE", kinds=("WORK_ESTIMATION", "COMPUTE"), room=0):
    p, count = Program(), np.count_nonzero(abs(MODES[mode](a)) @ abs(b))
    left, right = p.sparse(a, "csr"), p.sparse(b, "csr")
    c = p.sparse(np.zeros((6, 6), complex), "csr")
    operands = f"{left}{{{mode}}}, {right}, {c}, {p.emit('spgemm_create_descr')}"
    for kind in kinds:
        size = p.size(0)
        for _ in range(2):
            size = p.emit(
                f"spgemm_work_estimation_or_compute {{{kind}}} {operands}, {size}, "
                f"{p.workspace(size)} : {COMPLEX} into {BYTES}"
            )
    *_, entries = p.emit(f"spmat_get_size {c}", 3)
    p.lines.append(f"%same = arith.cmpi eq, {entries}, {p.size(count)} : index")
    p.lines.append('cf.assert %same, "the count"' * (len(kinds) == 2))
    arrays = [np.zeros(7, np.int32), np.zeros(count + room, np.int32), np.zeros(count, complex)]
    p.emit(f"set_csr_pointers {c}, {p.typed(*map(p.array, arrays))}", 0)
    p.emit(f"spgemm_copy {operands} : {COMPLEX}", 0)
    return scipy.sparse.csr_array(tuple(p.run()[:-4:-1]), shape=(6, 6))


@pytest.mark.parametrize(("mode", "density"), [*((mode, 0.3) for mode in MODES), ("TRANSPOSE", 0)])
def test_spgemm(mode, density):
    a, b = numbers(6, 6, density=density), numbers(6, 6, density=0.4).T
    product = spgemm(a, b, mode)
    assert product.has_canonical_format
    assert np.array_equal(product.toarray(), MODES[mode](a) @ b)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kinds": ["COMPUTE"]}, "computes before the work was estimated"),
        ({"kinds": ["WORK_ESTIMATION"]}, "copies a product that was not computed"),
        ({"room": -1}, "needs 36 coordinates, but their buffer has 35"),
    ],
)
def test_faults_in_the_protocol_of_spgemm(options, message):
    with pytest.raises(ProgramError, match=message):
        spgemm(numbers(6, 6), numbers(6, 6), **options)


def spoil(array, place, value):
    def change(p, *_):
        p.arguments[array] = p.arguments[array].copy()
        p.arguments[array][place] = value

    return change


@pytest.mark.parametrize(
    ("format", "change", "message"),
    [
        ("csr", lambda p, a, x: p.emit(f"destroy_sp_mat {a}", 0), "after it was destroyed"),
        ("csr", lambda p, a, x: p.emit(f"destroy_dn_tensor {x}", 0), "after it was destroyed"),
        ("csr", lambda p, a, x: p.emit(f"dealloc {p.typed('%a2')}", 0), "after it was freed"),
        ("csr", lambda p, a, x: p.arguments.__setitem__(3, [1]), "needs 6 dense elements"),
        ("csr", spoil(0, -1, 23), "positions that rise from 0 to the 24 entries"),
        ("csr", spoil(1, 0, 6), "the coordinate 6 in a matrix of 4x6"),
        ("coo", spoil(0, 0, 3), "sorted by row"),
    ],
)
def test_faults_in_operands(format, change, message):
    p = Program()
    a, x, y = p.sparse(numbers(4, 6), format), p.dense(numbers(6)), p.dense(numbers(4))
    change(p, a, x)
    p.product("spmv", f"{a}, {x}, {y}")
    with pytest.raises(ProgramError, match=message):
        p.run()


def test_shapes_and_workspaces_must_fit():
    p = Program()
    a, x, y = p.sparse(numbers(4, 6), "csr"), p.dense(numbers(6)), p.dense(numbers(4))
    p.emit(f"spmv {a}, {x}, {y}, {p.typed(p.workspace(p.size(0)))} into {COMPLEX}", 0)
    with pytest.raises(ProgramError, match="a workspace of 0 bytes"):
        p.run()
    p.lines.pop()
    p.product("spmv", f"{a}, {y}, {x}")
    with pytest.raises(ProgramError, match="cannot multiply 4x6 by 4 into 6"):
        p.run()
