"""--sparsifier with mlir-opt's GPU options, from linalg to the numbers."""

import numpy as np
import pytest
import scipy.sparse
from library_products import Product, encoding, tensor
from support import run_command, sparse_opt

import sparse_opt as package
from sparse_opt.cli.run_command import command

GPU = "gpu-triple=nvptx64-nvidia-cuda gpu-chip=sm_80 gpu-features=+ptx71 gpu-format=isa"
M, K, N = 8, 12, 4
DYNAMIC = ("?",) * 3
CSR = encoding("CSR")
LIBRARY = [
    Product("spmv", (CSR,), sizes=DYNAMIC),
    Product("spmv", (encoding("COO"),), returns_output=True),
    Product("spmv", (encoding("CSC", 32, 32),), "f32", repeats=True),
    Product("spmm", (encoding("CSR", 32, 16),), "f32", DYNAMIC, returns_output=True),
    Product("spmm", (encoding("SOA"),)),
    Product("spmm", (encoding("CSC"),), "f16"),
    Product("spgemm", (CSR,) * 3, "f32"),
    Product("spgemm", (encoding("CSR", 32, 32),) * 3, sizes=DYNAMIC, repeats=True),
    Product("spgemm", (CSR,) * 3, accumulates=True, returns_output=True),
    Product("sddmm", (CSR,), "f32", DYNAMIC, returns_output=True),
    Product("sddmm", (encoding("BSR"),), "f32"),
    Product("two_of_four", (encoding("NV24"),), "f16"),
    Product("two_of_four", (encoding("NV24"),), "bf16"),
]
LOOPS = [
    Product("spmv", (CSR,), sizes=DYNAMIC, repeats=True),
    Product("spmv", (encoding("BSR"),), "i32"),
    Product("spmm", (encoding("CSR", 8, 8),), "f32", DYNAMIC, returns_output=True),
    Product("sddmm", (CSR,), returns_output=True),
    Product("two_of_four", (encoding("NV24"),), "f32"),
]


def operands(product, seed):
    """Small whole numbers, which each type adds up exactly."""
    rng = np.random.default_rng(seed)
    a, b, c = (rng.integers(1, 4, shape) for shape in ((M, K), (K, N), (M, N)))
    if product.kind == "spmv":
        b, c = b[:, 0], c[:, 0]
    if product.kind == "two_of_four":
        a *= rng.permuted(np.tile([0, 0, 1, 1], (M, K // 4, 1)), axis=2).reshape(M, K)
    elif product.kind == "sddmm":
        c *= np.kron(rng.integers(0, 2, (M // 2, N // 2)), np.ones((2, 2), int))
    else:
        a *= rng.random(a.shape) < 0.3
    if product.kind == "spgemm":
        b *= rng.random(b.shape) < 0.3
        c *= (rng.random(c.shape) < 0.3) & product.accumulates
    return a, b, c


def expected(product, a, b, c):
    terms = (a @ b) * (c != 0 if product.kind == "sddmm" else 1)
    return [c + terms * (1 + product.repeats), c][: 1 + product.returns_output]


def call(product, name, arrays):
    """A function that calls the product, and prints each result as one vector."""
    function = package.parse(product.text()).children()[0]
    inputs, results = ([str(t) for t in ts] for ts in (function.type.inputs, function.type.results))
    element, lines = product.element, []
    for n, (array, type) in enumerate(zip(arrays, inputs, strict=False)):
        plain = tensor(array.shape, element)
        numbers = array.astype(int if element[0] == "i" else float).tolist()
        kind = "sparse_tensor.convert" if "#" in type else "tensor.cast"
        lines.append(f"%d{n} = arith.constant dense<{numbers}> : {plain}")
        lines.append(f"%a{n} = {kind} %d{n} : {plain} to {type}")
    given = ", ".join(f"%a{n}" for n in range(len(inputs)))
    type = f"({', '.join(inputs)}) -> ({', '.join(results)})"
    lines.append(f"%r:{len(results)} = call @{name}({given}) : {type}")
    shape = arrays[2].shape
    dense, vector = (
        tensor([*product.sizes[::2]][: len(shape)], element),
        f"vector<{arrays[2].size}x",
    )
    for n, type in enumerate(results):
        kind = "sparse_tensor.convert" if "#" in type else "tensor.cast"
        flat = tensor([arrays[2].size], element)
        lines += [
            f"%p{n} = {kind} %r#{n} : {type} to {dense}",
            f"%s{n} = tensor.cast %p{n} : {dense} to {tensor(shape, element)}",
            f"%f{n} = tensor.collapse_shape %s{n} [[0, 1]] : {tensor(shape, element)} into {flat}"
            if len(shape) == 2
            else f"%f{n} = tensor.cast %s{n} : {flat} to {flat}",
            f"%v{n} = vector.transfer_read %f{n}[%c0], %pad : {flat}, {vector}{element}>",
            f"vector.print %v{n} : {vector}{element}>",
        ]
    head = f"func.func @call_{name}() {{\n%c0 = arith.constant 0 : index"
    return "\n".join([head, f"%pad = ub.poison : {element}", *lines, "return }"])


def program(products):
    """Its text, and the numbers of each line that it prints. It begins as LLVM's own tests do."""
    functions, lines = [], []
    for n, product in enumerate(products):
        arrays = operands(product, n)
        functions += product.text(name=f"f{n}"), call(product, f"f{n}", arrays)
        lines += (result.ravel().tolist() for result in expected(product, *arrays))
    environment = ("SparseEnv", "SparseLtEnv")
    main = [
        *(
            f"llvm.func @mgpu{verb}{each}()"
            for verb in ("Create", "Destroy")
            for each in environment
        ),
        "func.func @main() {",
        *(f"llvm.call @mgpuCreate{each}() : () -> ()" for each in environment),
        *(f"call @call_f{n}() : () -> ()" for n in range(len(products))),
        *(f"llvm.call @mgpuDestroy{each}() : () -> ()" for each in environment),
        "return }",
    ]
    return "\n".join([*functions, *main]), lines


def printed(capfd, text, *flags):
    assert run_command(command, ["-", "--no-cache", "-O0", *flags], text) == (0, "", "")
    lines = capfd.readouterr().out.splitlines()
    return [[float(number) for number in line.strip("( )").split(",")] for line in lines]


OUTER = "parallelization-strategy=dense-outer-loop"
NESTED = "parallelization-strategy=any-storage-any-loop gpu-num-threads=3"
WAYS = {
    "library": (LIBRARY, "enable-gpu-libgen"),
    "library without the runtime": (
        LIBRARY[1::3],
        "gpu-num-threads=0 enable-runtime-library=false",
    ),
    "loops": (LOOPS, OUTER),
    "nests without the runtime": (LOOPS[2:4], f"{NESTED} enable-runtime-library=false"),
}


@pytest.mark.parametrize("way", WAYS)
def test_lowered_by_sparse_opt(cuda, capfd, way):
    products, options = WAYS[way]
    text, lines = program(products)
    lowered = sparse_opt(f"--sparsifier={GPU} {options}", stdin=text)
    assert lowered.err == ""
    assert "@mgpuMemcpy" in lowered.out
    assert printed(capfd, lowered.out) == lines


@pytest.mark.parametrize(
    ("products", "options"),
    [(LIBRARY, "enable-gpu-libgen"), (LOOPS, GPU)],
    ids=["library", "loops"],
)
def test_compiled_by_sparse_run(cuda, capfd, products, options):
    text, lines = program(products)
    assert printed(capfd, text, f"--sparsifier={options}") == lines


@pytest.mark.parametrize("options", ["enable-gpu-libgen", GPU], ids=["library", "loops"])
def test_operands_of_the_caller(cuda, options):
    """They stay as they are, and may be untidy or empty."""
    spmm = package.compile(Product("spmm", (CSR,), sizes=DYNAMIC).text(), options=options)
    untidy = scipy.sparse.csr_array(([1.0, 2.0, 4.0], [2, 0, 2], [0, 3, 3]), shape=(2, 3))
    for a in untidy, scipy.sparse.csr_array((2, 3)), scipy.sparse.csr_array((0, 3)):
        b, c = np.arange(6.0).reshape(3, 2), np.ones((a.shape[0], 2))
        np.testing.assert_array_equal(spmm(a, b, c), a @ b + 1)
        assert (c == 1).all()
