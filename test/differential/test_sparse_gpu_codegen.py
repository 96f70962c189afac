"""--sparse-gpu-codegen prints what mlir-opt does, wherever that is right."""

import random

import pytest
from library_products import Product, encoding, random_product, shuffler
from support import SPLIT, assert_same_as_llvm, mlir_opt, needs_llvm

pytestmark = needs_llvm

OTHER_MAPS = [("k, i", "k, j", "i, j"), ("i, k", "j, k", "i, j"), ("i, j", "j, k", "i, k")]


def library_program(seed):
    rng = random.Random(seed)
    functions = []
    for n in range(rng.choice([1, 1, 2])):
        product, maps = random_product(rng), None
        if product.kind != "spmv" and rng.random() < 0.1:
            product, maps = product._replace(sizes=(8, 8, 8)), rng.choice(OTHER_MAPS)
        functions.append(product.text(shuffler(rng), maps, f"f{n}"))
    return "\n".join(functions)


@pytest.mark.parametrize("runtime", ["true", "false"])
def test_library_calls(runtime):
    programs = SPLIT.join(map(library_program, range(80)))
    flag = f"--sparse-gpu-codegen=num-threads=0 enable-runtime-library={runtime}"
    assert_same_as_llvm(programs, flag)


def loop_program(seed):
    """Each loop writes the first buffer that it uses, which is all that mlir-opt copies back."""
    rng = random.Random(seed)
    functions = []
    for n in range(rng.randint(1, 3)):
        stored = encoding(
            rng.choice(["CSR", "CSR", "LOOSE", "DCSR", "COO"]), *rng.choices([0, 8, 32], k=2)
        )
        sizes = tuple(rng.choice(["?", 8, 12]) for _ in range(3))
        element, repeats = rng.choice(["f32", "f64", "i32"]), rng.random() < 0.3
        product = Product("spmv", (stored,), element, sizes, repeats=repeats)
        functions.append(product.text(shuffler(rng), name=f"f{n}"))
    return "\n".join(functions)


@pytest.mark.parametrize(
    ("threads", "between"),
    [
        (1024, []),
        (7, ["--sparse-tensor-codegen", "--canonicalize"]),
        (64, ["--sparse-tensor-conversion"]),
    ],
)
def test_kernels(threads, between):
    loops = "--sparsification=parallelization-strategy=dense-outer-loop"
    programs = SPLIT.join(map(loop_program, range(20)))
    flags = "--split-input-file", "--sparse-reinterpret-map", loops, *between
    lowered = mlir_opt(*flags, stdin=programs).checked()
    assert lowered.count("scf.parallel") > 15
    assert_same_as_llvm(lowered, f"--sparse-gpu-codegen=num-threads={threads}")
