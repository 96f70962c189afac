"""Kernels that hand each other values at the entries of one mask share a launch."""

import sys

import numpy as np
import pytest
import scipy.sparse

if sys.platform != "linux":
    pytest.skip("NVIDIA's packages need Linux", allow_module_level=True)

import sparse_opt

pytestmark = pytest.mark.usefixtures("cuda")


def attention(mask, queries, keys, values):
    weights = mask * np.exp(queries @ keys.T / 32)
    return (weights @ values) / (1e-9 + weights.sum(axis=1))[:, None]


def with_weights(mask, queries, keys, values):
    weights = mask * np.exp(queries @ keys.T / 32)
    return weights, weights @ values, weights.T @ queries


def operands(*, has_hub=False, depth=32, format="csr", dtype=np.float64):
    """Large enough to get code for their statistics."""
    numbers, (rows, columns) = np.random.default_rng(0), (40, 600 if has_hub else 200)
    is_entry = numbers.random((rows, columns)) < 5 / columns
    is_entry[3], is_entry[5] = has_hub, False
    mask = scipy.sparse.csr_array(is_entry * (1 + numbers.random(is_entry.shape)), dtype=dtype)
    shapes = (rows, depth), (columns, depth), (columns, 33)
    return mask.asformat(format), *(numbers.random(shape).astype(dtype) for shape in shapes)


def assert_close(found, expected, tolerance=1e-12):
    found = found.get() if hasattr(found, "get") else found
    if scipy.sparse.issparse(expected):
        found, expected = found.toarray(), expected.toarray()
    np.testing.assert_allclose(found, expected, rtol=tolerance)


def work_of(emulator, function, given):
    """The launches of a later call with operands on the device, and the bytes that it fetches."""
    resident = [*map(sparse_opt.to_device, given)]
    function(*resident).get()
    emulator.clear()
    result = function(*resident)
    emulator.finish()
    return len(emulator.launches()), emulator.copied()["device_to_host"], result


@pytest.mark.parametrize(("has_hub", "launches"), [(False, 1), (True, 5)])
def test_attention_waits_for_nothing(emulator, has_hub, launches):
    """Rows that are cut need their shares, two results to add into, and a last division."""
    given = operands(has_hub=has_hub)
    *work, result = work_of(emulator, sparse_opt.jit(attention, device="cuda"), given)
    assert work == [launches, 0]
    assert_close(result, attention(*given))


def test_a_chain_of_products_is_one_launch(emulator):
    def chain(*given):
        return sparse_opt.einsum("ij,ik,jk,jl->il", *given, device="cuda")

    mask, queries, keys, values = given = operands()
    *work, result = work_of(emulator, chain, given)
    assert work == [1, 0]
    assert_close(result, (mask * (queries @ keys.T)) @ values)


def test_a_sampled_product_waits_for_nothing(emulator):
    def sampled(*given):
        return sparse_opt.einsum("ij,ik,jk->ij", *given, format="csr", device="cuda")

    mask, queries, keys, _ = operands()
    _, fetched, result = work_of(emulator, sampled, (mask, queries, keys))
    assert not fetched
    assert_close(result, mask * (queries @ keys.T))


@pytest.mark.parametrize(
    "how",
    [{"depth": 0}, {"format": "csc"}, {"format": "coo"}, {"dtype": np.float32, "has_hub": True}],
    ids=str,
)
def test_attention_on_other_operands(how):
    given = operands(**how)
    tolerance = 1e-5 if "dtype" in how else 1e-12
    assert_close(sparse_opt.jit(attention, device="cuda")(*given), attention(*given), tolerance)


def test_a_sum_without_terms_gives_no_entry_to_meet_infinity():
    mask, queries, keys, values = operands(depth=0)
    result = sparse_opt.einsum(
        "ij,ik,jk,jl->il", mask, queries, keys, values * np.inf, device="cuda"
    )
    assert result.shape == (40, 33) and not result.any()


@pytest.mark.parametrize("has_hub", [False, True])
def test_a_temporary_that_is_a_result_keeps_its_coordinates(has_hub):
    given = operands(has_hub=has_hub)
    results = sparse_opt.jit(with_weights, device="cuda")(*given)
    for found, expected in zip(results, with_weights(*given), strict=True):
        assert_close(found, expected)


def test_room_after_the_last_entry_is_no_part_of_a_shared_pattern():
    mask, queries, keys, _ = operands()
    expected = mask * (queries @ keys.T)
    mask.indices, mask.data = (np.pad(array, (0, 9)) for array in (mask.indices, mask.data))
    result = sparse_opt.einsum("ij,ik,jk->ij", mask, queries, keys, format="csr", device="cuda")
    assert len(result.data) == expected.nnz
    assert_close(result, expected)


@pytest.mark.parametrize(
    ("rows", "device"),
    [("dense", "cuda"), ("compressed", "cuda"), ("compressed", "cpu")],
)
def test_a_padded_mask_has_no_arrays_of_its_own(rows, device):
    """So its entries can neither be counted nor dealt out as they are stored."""
    levels = f"#sparse_tensor.encoding<{{map = (i, j) -> (i : {rows}, j : compressed)}}>"
    old, new = (f"tensor<{shape}xf64, {levels}>" for shape in ("3x4", "5x6"))
    text = f"""
    #same = affine_map<(i, j) -> (i, j)>
    #product = {{indexing_maps = [#same, #same, #same], iterator_types = ["parallel", "parallel"],
                 schedule = {{group = 4}}}}
    func.func @main(%a: {old}, %d: tensor<5x6xf64>) -> {new} {{
      %zero = arith.constant 0.0 : f64
      %m = tensor.pad %a low[2, 0] high[0, 2] {{
      ^bb0(%i: index, %j: index):
        tensor.yield %zero : f64
      }} : {old} to {new}
      %none = tensor.empty() : {new}
      %t = linalg.generic #product ins(%m, %d : {new}, tensor<5x6xf64>) outs(%none : {new}) {{
      ^bb0(%x: f64, %y: f64, %o: f64):
        %r = arith.mulf %x, %y : f64
        linalg.yield %r : f64
      }} -> {new}
      %w = linalg.generic #product ins(%m, %t : {new}, {new}) outs(%none : {new}) {{
      ^bb0(%x: f64, %y: f64, %o: f64):
        %r = arith.mulf %x, %y : f64
        linalg.yield %r : f64
      }} -> {new}
      return %w : {new}
    }}"""
    a, d = np.eye(3, 4, 1) * [1, 2, 0, 4], np.arange(30.0).reshape(5, 6)
    result = sparse_opt.compile(text, device=device)(a, d)
    np.testing.assert_array_equal(result.toarray(), np.pad(a, [(2, 0), (0, 2)]) ** 2 * d)
