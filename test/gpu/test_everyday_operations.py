"""What users of SciPy do every day runs on a GPU, with no loop that is left to one thread."""

import sys

import numpy as np
import pytest
import scipy.sparse as sp

if sys.platform != "linux":
    pytest.skip("NVIDIA's packages need Linux", allow_module_level=True)

import sparse_opt
from sparse_opt.ir.diagnostics import reporting_to

pytestmark = pytest.mark.usefixtures("cuda")

LEVELS = {
    "csc": "j : dense, i : compressed",
    "list": "i : compressed(nonunique, nonordered), j : singleton(nonordered)",
    "loose": "i : dense, j : loose_compressed",
    "blocks": "i floordiv 2 : dense, j floordiv 2 : compressed, i mod 2 : dense, j mod 2 : dense",
}


def matrix(seed, shape, entries):
    """With repeats. Small whole numbers add up exactly."""
    rng = np.random.default_rng(seed)
    at = tuple(rng.integers(0, size, entries) for size in shape)
    return sp.coo_array((rng.integers(-9, 0, entries) * 1.0, at), shape=shape)


def dense(x):
    return x.toarray() if hasattr(x, "toarray") else x


def assert_parallel(text):
    said = []
    with reporting_to(said.append):
        sparse_opt.run_pipeline(sparse_opt.parse(text), "sparsifier{target=gpu}")
    assert not [str(each) for each in said if "serial loop" in each.message]


@pytest.mark.parametrize(
    "function",
    [
        lambda a: (a[3:70:2, 5:], a[4:4], a[:, 9]),
        lambda a: [a.diagonal(1)],
        lambda a: (a.min(), a.max()),
    ],
    ids=["slices", "diagonal", "extremes"],
)
def test_traced(function):
    a, traced = matrix(0, (80, 60), 2500).tocsr(), sparse_opt.jit(function, device="cuda")
    for got, wanted in zip(traced(a), function(a), strict=True):
        np.testing.assert_array_equal(dense(got), dense(wanted), strict=True)
    assert_parallel(traced.ir(a))


def test_an_explanation_names_the_serial_loops():
    a, slow = matrix(0, (8, 6), 20).tocsr(), "serial loop, so it runs on one thread of the GPU"
    assert slow in sparse_opt.jit(lambda a: a[1, 2], device="cuda").explain(a)
    assert slow not in sparse_opt.jit(lambda a: a.sum(), device="cuda").explain(a)


@pytest.mark.parametrize(("old", "new"), [("list", "csc"), ("loose", "blocks")])
def test_tensors_are_cut_and_joined(old, new):
    a, b = (
        f"tensor<?x?xf64, #sparse_tensor.encoding<{{map = (i, j) -> ({LEVELS[name]})}}>>"
        for name in (old, new)
    )
    text = f"""
    func.func @main(%a: {a}) -> ({b}, tensor<?x?xf64>) {{
      %two = arith.constant 2.0 : f64
      %c3 = arith.constant 3 : index
      %padded = tensor.pad %a low[%c3, 0] high[1, 2] {{
      ^bb0(%i: index, %j: index):
        tensor.yield %two : f64
      }} : {a} to {b}
      %changed = tensor.insert %two into %padded[%c3, %c3] : {b}
      %part = tensor.extract_slice %a[1, 0] [%c3, %c3] [1, 2] : {a} to tensor<?x?xf64>
      return %changed, %part : {b}, tensor<?x?xf64>
    }}"""
    kernel = sparse_opt.compile(text, device="cuda")
    for entries in (0, 40):
        x = matrix(1, (6, 8), entries)
        wanted = np.pad(x.toarray(), [(3, 1), (0, 2)], constant_values=2)
        wanted[3, 3] = 2
        changed, part = kernel(x)
        np.testing.assert_array_equal(changed.toarray(), wanted)
        np.testing.assert_array_equal(part, x.toarray()[1:4, 0:6:2])


def test_a_filter_slides_over_a_view():
    whole, view = (
        f"#sparse_tensor.encoding<{{map = (i{i}, j{j}) -> (i : dense, j : compressed)}}>"
        for i, j in [("", ""), [f" : #sparse_tensor<slice({s})>" for s in ("1, 9, 2", "0, 12, 1")]]
    )
    text = f"""
    func.func @main(%a: tensor<20x12xf64, {whole}>, %f: tensor<2x3xf64>, %y: tensor<8x10xf64>)
        -> tensor<8x10xf64> {{
      %v = tensor.extract_slice %a[1, 0] [9, 12] [2, 1]
          : tensor<20x12xf64, {whole}> to tensor<9x12xf64, {view}>
      %r = linalg.conv_2d ins(%v, %f : tensor<9x12xf64, {view}>, tensor<2x3xf64>)
          outs(%y : tensor<8x10xf64>) -> tensor<8x10xf64>
      return %r : tensor<8x10xf64>
    }}"""
    a, taps = matrix(2, (20, 12), 60), np.arange(6.0).reshape(2, 3)
    windows = np.lib.stride_tricks.sliding_window_view(a.toarray()[1:19:2], taps.shape)
    got = sparse_opt.compile(text, device="cuda")(a, taps, np.ones((8, 10)))
    np.testing.assert_array_equal(got, 1 + np.einsum("ijkl,kl", windows, taps))
    assert_parallel(text)


def test_formats_that_threads_cannot_append_to():
    batches, groups = (
        f"#sparse_tensor.encoding<{{map = (i, j) -> ({levels})}}>"
        for levels in (
            "i : batch, j : compressed",
            "i : dense, j floordiv 4 : dense, j mod 4 : structured[2, 4]",
        )
    )
    x, einsum = np.arange(24.0).reshape(3, 8) * [0, 1, 1, 0, 0, 0, 1, 0], sparse_opt.einsum
    batched = sparse_opt.SparseTensor(x, batches)
    transposed = einsum("ij->ji", batched, format="csr", device="cuda")
    np.testing.assert_array_equal(transposed.toarray(), x.T)
    squares = einsum("ij,ij->ij", sp.csr_array(x), x, format=groups, device="cuda")
    np.testing.assert_array_equal(squares.toarray(), x * x)
    copy = einsum("ij->ij", sp.csr_array(x), format=batches, device="cuda")
    np.testing.assert_array_equal(copy.toarray(), x)


@pytest.mark.parametrize(
    ("levels", "dtype"),
    [
        ("b : batch, i : dense, j : compressed", np.float64),
        ("b : batch, j : compressed, i : compressed", np.float32),
        ("b : dense, i : dense, j : loose_compressed", np.float32),
    ],
)
def test_a_shared_pattern_in_levels_that_cannot_be_appended_to(cuda, levels, dtype):
    rng, format = np.random.default_rng(0), f"(b, i, j) -> ({levels})"
    x = (rng.integers(1, 9, (3, 6, 5)) * (rng.random((3, 6, 5)) < 0.4)).astype(dtype)
    u, v = (rng.integers(1, 9, (3, n, 4)).astype(dtype) for n in (6, 5))
    mask = sparse_opt.SparseTensor(x, format)
    for subscripts, others in ("bij,bik,bjk->bij", (u, v)), ("bij,bi->bij", (u[:, :, 0].copy(),)):
        result = sparse_opt.einsum(subscripts, mask, *others, format=format, device="cuda")
        np.testing.assert_array_equal(result.toarray(), np.einsum(subscripts, x, *others))
    np.testing.assert_array_equal(mask.toarray(), x)
