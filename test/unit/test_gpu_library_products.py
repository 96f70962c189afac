"""The library calls of --sparse-gpu-codegen keep a program's meaning where mlir-opt's do not."""

import random
import re

import pytest
from library_products import BLOCKS, Product, encoding, random_chain, random_product, shuffler
from support import sparse_opt

LIBRARY = "--sparse-gpu-codegen=num-threads=0"
CSR, BSR, NV24 = map(encoding, ("CSR", "BSR", "NV24"))


def verified(text, *flags):
    outcome = sparse_opt(*flags, "--verify-semantics", stdin=text)
    assert re.search(r"checked (\d+) of \1 function", outcome.err), outcome.err
    return outcome.checked()


@pytest.mark.parametrize(
    "product",
    [
        Product("spmv", (CSR,), returns_output=True),
        Product("spmm", (encoding("COO"),), returns_output=True, repeats=True),
        Product("sddmm", (BSR,), returns_output=True),
        Product("spgemm", (CSR,) * 3, accumulates=True, returns_output=True),
        Product("spgemm", (CSR,) * 3, "i32", repeats=True),
        Product("spgemm", (CSR,) * 3, sizes=("?",) * 3),
    ],
    ids=lambda product: product.kind,
)
def test_outputs(product):
    assert f"gpu.{product.kind}" in verified(product.text(), LIBRARY)


def test_output_that_the_caller_reads_later():
    product = Product("sddmm", (CSR,), sizes=(4, 4, 4))
    dense, sparse = "tensor<4x4xf64>", f"tensor<4x4xf64, {CSR}>"
    caller = f"""
    func.func @caller(%A: {dense}, %C: {sparse}) -> ({sparse}, {sparse}) {{
      %R = call @f(%A, %A, %C) : ({dense}, {dense}, {sparse}) -> {sparse}
      return %R, %C : {sparse}, {sparse}
    }}"""
    assert "gpu.sddmm" in verified(product.text() + caller, LIBRARY)


@pytest.mark.parametrize("seed", range(6))
def test_through_to_buffers(seed):
    """The host frees nothing that is still being copied."""
    rng = random.Random(seed)
    product = random_product(rng, ["f64"])
    while product.kind == "two_of_four":
        product = random_product(rng, ["f64"])
    product = product._replace(returns_output=seed % 2 == 0, repeats=True)
    flags = LIBRARY, "--sparsification-and-bufferization", "--sparse-free-buffers"
    verified(product.text(shuffler(rng)), *flags)


@pytest.mark.parametrize("seed", range(4))
def test_chains(seed):
    loops = "--sparsification-and-bufferization=parallelization-strategy=dense-outer-loop"
    flags = LIBRARY, loops, "--sparse-free-buffers", "--sparse-gpu-codegen=num-threads=2"
    text = random_chain(random.Random(seed))
    assert "gpu." in verified(text, "--linalg-generalize-named-ops", *flags)


def test_result_of_the_runtime_library_leaves_no_arrays_behind():
    lowered = sparse_opt(
        "--sparsifier=enable-gpu-libgen", stdin=Product("spgemm", (CSR,) * 3).text()
    )
    assert lowered.checked().count("call @malloc") == lowered.out.count("call @free") == 3


def with_levels(levels):
    return f"#sparse_tensor.encoding<{{ map = (i, j) -> ({levels}) }}>"


SLICE = (
    "#sparse_tensor.encoding<{ map = (i : #sparse_tensor<slice(1, 8, 1)>,"
    " j : #sparse_tensor<slice(0, 12, 2)>) -> (i : dense, j : compressed) }>"
)
BLOCKS_BY_COLUMNS = BLOCKS.format(2).replace("i mod 2 : dense, j mod", "j mod 2 : dense, i mod")
BLOCK_COLUMNS = "j floordiv 2 : dense, i floordiv 2 : compressed, i mod 2 : dense, j mod 2 : dense"
THREE_OF_FOUR = "i : dense, j floordiv 4 : dense, j mod 4 : structured[3, 4]"
DOWN_THE_COLUMNS = "j : dense, i floordiv 4 : dense, i mod 4 : structured[2, 4]"
SPMV, SDDMM, TWO_OF_FOUR = (
    Product(kind, (stored,)).text()
    for kind, stored in (("spmv", CSR), ("sddmm", CSR), ("two_of_four", NV24))
)
LEFT_ALONE = {
    "cannot be a slice": Product("spmv", (SLICE,)).text(),
    "must be CSR or BSR": Product("sddmm", (with_levels(BLOCKS_BY_COLUMNS),)).text(),
    "all by rows": Product("sddmm", (with_levels(BLOCK_COLUMNS),)).text(),
    "must be 2:4": Product("two_of_four", (with_levels(THREE_OF_FOUR),)).text(),
    "along the rows": Product("two_of_four", (with_levels(DOWN_THE_COLUMNS),)).text(),
    "a convert of a plain tensor": Product("spmm", (NV24,)).text(),
    "must have no encoding": TWO_OF_FOUR.replace("8x4xf64", f"8x4xf64, {CSR}"),
    "at least 16 bits": Product("spmv", (encoding("CSR", 8),)).text(),
    "would not run its 'vector.print'": SPMV.replace(
        "linalg.yield", "vector.print %s : f64\nlinalg.yield"
    ),
}


@pytest.mark.parametrize("reason", LEFT_ALONE)
def test_left_alone(reason):
    outcome = sparse_opt(LIBRARY, stdin=LEFT_ALONE[reason])
    assert "gpu." not in outcome.checked()
    assert re.search(f"warning: 'linalg.generic' stays on the host: .*{reason}", outcome.err)


def test_sampling_that_is_never_present():
    text = re.sub(r"present=\{.*?\}", "present={}", SDDMM, count=1, flags=re.S)
    assert "linalg.generic" in sparse_opt(LIBRARY, stdin=text).checked()


@pytest.mark.parametrize(
    ("product", "missing"),
    [
        (Product("spmv", (CSR,), "i32"), "SpMV in i32"),
        (Product("two_of_four", (NV24,), "f32"), "2:4 SpMM in f32"),
        (Product("sddmm", (with_levels(BLOCKS.format(3)),), sizes=(6, 6, 6)), "SDDMM with blocks"),
    ],
)
def test_sparsifier_keeps_on_the_host_what_cusparse_lacks(product, missing):
    outcome = sparse_opt("--sparsifier=enable-gpu-libgen", stdin=product.text())
    assert "mgpu" not in outcome.checked()
    assert f"stays on the host: cuSPARSE has no {missing}" in outcome.err


def test_temporaries_are_freed_after_the_wait():
    text = Product("spgemm", (CSR,) * 3, accumulates=True).text()
    flags = "--sparsification-and-bufferization=enable-gpu-libgen", "--sparse-free-buffers"
    out = verified(text, *flags)
    targets = re.findall(r"gpu.memcpy async \[%\w+\] (%alloc\w*),", out)
    assert len(targets) == 3
    for target in targets:
        assert out.rindex("gpu.wait [") < out.index(f"memref.dealloc {target} ")
