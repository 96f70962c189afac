"""Encodings as values: their maps, shapes and arrays, and what the parser and verifier refuse."""

import itertools

import pytest

from sparse_opt import SparseOptError, parse
from sparse_opt.formats import FieldKind, field_index, levels_of, storage_fields
from sparse_opt.ir import DYNAMIC

CSR = "(i, j) -> (i : dense, j : compressed)"
COO = "(i, j) -> (i : compressed(nonunique), j : singleton)"
BLOCKS = "(i, j) -> (j : dense, i floordiv 2 : compressed, i mod 2 : dense)"


def tensor(shape, map, element="f32"):
    return f"tensor<{shape}x{element}, #sparse_tensor.encoding<{{ map = {map} }}>>"


def levels(type):
    (function,) = parse(f"func.func private @f({type})").children()
    return levels_of(function.type.inputs[0])


def refusal(text):
    with pytest.raises(SparseOptError) as caught:
        parse(text)
    return caught.value.diagnostics[0].message


@pytest.mark.parametrize(
    ("shape", "map", "lvl_shape"),
    [
        ("4x6", CSR, (4, 6)),
        ("4x6", BLOCKS, (6, 2, 2)),
        ("?x6", BLOCKS, (6, DYNAMIC, 2)),
        ("0x?", BLOCKS, (DYNAMIC, 0, 2)),
    ],
)
def test_shapes_translate_both_ways(shape, map, lvl_shape):
    view = levels(tensor(shape, map))
    assert view.lvl_shape == view.demapped_type.shape == lvl_shape
    assert view.encoding.dim_shape(lvl_shape) == view.dim_shape


def test_every_order_of_blocked_levels_is_inverted():
    parts = ["i floordiv 2", "i mod 2", "j", "k floordiv 3", "k mod 3"]
    for order in itertools.permutations(parts):
        if any(order.index(parts[n]) > order.index(parts[n + 1]) for n in (0, 3)):
            continue
        view = levels(tensor("4x2x6", f"(i, j, k) -> ({' : dense, '.join(order)} : compressed)"))
        for point in itertools.product(*map(range, view.dim_shape)):
            assert view.lvl_to_dim.evaluate(view.dim_to_lvl.evaluate(point)) == point


def test_a_plain_tensor_has_dense_levels():
    view = levels("tensor<2x?xf32>")
    assert view.is_all_dense and view.is_identity and not view.has_encoding
    assert view.lvl_shape == (2, DYNAMIC)


@pytest.mark.parametrize(
    ("types", "arrays"),
    [
        (("batch", "dense", "dense"), "v"),
        (("dense", "compressed", "loose_compressed"), "p1 c1 p2 c2 v"),
        (("dense", "compressed(nonunique)", "singleton"), "p1 c1*2 v"),
        (("compressed(nonunique)", "singleton(nonunique)", "singleton"), "p0 c0*3 v"),
        (("compressed(nonunique)", "singleton(soa)", "compressed"), "p0 c0 c1 p2 c2 v"),
        (("dense", "dense", "structured[2, 4]"), "c2 v"),
    ],
)
def test_storage_fields(types, arrays):
    view = levels(tensor("?x?x?", "(i, j, k) -> (i : {}, j : {}, k : {})".format(*types)))
    spelled = [
        f"{kind.value[0]}{'' if level is None else level}{f'*{stride}' * (stride > 1)}"
        for kind, level, stride in storage_fields(view.encoding)
    ]
    assert " ".join(spelled) == arrays


def test_interleaved_levels_share_a_field():
    encoding = levels(tensor("?x?", COO)).encoding
    assert [field_index(encoding, FieldKind.COORDINATES, level) for level in (0, 1)] == [1, 1]


@pytest.mark.parametrize(
    ("shape", "map", "message"),
    [
        ("4", CSR, "has rank 1, but its encoding is for rank 2"),
        ("3x3", BLOCKS, "size 3, which does not divide into blocks of 2"),
        ("4x257", f"{CSR}, crdWidth = 8", "size 257, too large for crdWidth = 8"),
        ("4x4", f"{CSR}, posWidth = 12", "posWidth must be 8, 16, 32, 64"),
        ("4x4", f"{CSR}, crdwidth = 8", "did you mean 'crdWidth'"),
        ("4x4", f"{CSR}, explicitVal = 1 : i32", "does not have the element type f32"),
        ("4x4", f"{CSR}, implicitVal = 1.0 : f32", "can only be zero"),
        ("4", "(i) -> (i : compresed)", "did you mean 'compressed'"),
        ("4", "(i) -> (i : dense(nonunique))", "dense level cannot be nonunique"),
        ("4", "(i) -> (i : compressed(soa))", "only a singleton level can be soa"),
        ("4", "(i) -> (i floordiv 2 : dense, i mod 4 : dense)", "cannot be inverted"),
        ("4", "(i) -> (i floordiv 2 : dense, i mod 2 : structured[2, 4])", "blocks have size 4"),
        ("4", "(i) -> (i : structured[5, 4])", "cannot store 5 entries out of 4"),
        ("4", "(i) -> (i : structured[2])", "structured level has the sizes [n, m]"),
        ("4", "(i) -> (i : compressed[2, 4])", "compressed level has no sizes"),
        ("4", "(i) -> (i : structured[2, 256])", "0 to 255, not 256"),
        ("4x4", "(i, j) -> (i : structured[2, 4], j : dense)", "must be the last level"),
        ("4", "{a} (i = a * 2) -> (a = i : dense)", "the levels imply i = a, not a * 2"),
        ("4", "(i : #sparse_tensor<slice(0, 2, 0)>) -> (i : dense)", "stride of a slice"),
        ("4x4", "(i, j) -> (i : dense, j : singleton)", "must follow a compressed"),
        ("4x4", "(i, j) -> (i : dense, j : batch)", "batch levels must come before"),
    ],
)
def test_bad_encodings(shape, map, message):
    assert message in refusal(f"func.func private @f({tensor(shape, map)})")


@pytest.mark.parametrize(
    ("old", "modern"),
    [
        ('lvlTypes = ["dense", "compressed"]', "(d0, d1) -> (d0 : dense, d1 : compressed) }>"),
        (
            'dimLevelType = ["compressed-nu", "singleton"], indexBitWidth = 32,'
            " dimOrdering = affine_map<(i, j) -> (j, i)>",
            "(d0, d1) -> (d1 : compressed(nonunique), d0 : singleton), crdWidth = 32 }>",
        ),
        ('lvlTypes = ["compressed"], dimSlices = [(1, ?, 2)]', "(d0 : #sparse_tensor<slice(1, ?"),
    ],
)
def test_old_encodings_are_shown_in_todays_syntax(old, modern):
    assert f"map = {modern}" in refusal(f"#old = #sparse_tensor.encoding<{{ {old} }}>")


_OPERANDS = f"""
!csr = {tensor("4x6", CSR)}
!coo = {tensor("4x6", COO)}
#CSR = #sparse_tensor.encoding<{{ map = {CSR} }}>
!rows = !sparse_tensor.iter_space<#CSR, lvls = 0>
!specifier = !sparse_tensor.storage_specifier<#CSR>
func.func @f(%a: !csr, %coo: !coo, %x: f32, %i: index, %t: tensor<2xindex>, %v: tensor<2xf32>,
             %m: memref<3xindex>, %rows: !rows, %s: !specifier) {{
  %c2 = arith.constant 2 : index
"""


@pytest.mark.parametrize(
    ("op", "message"),
    [
        ("convert %a : !csr to tensor<4x7xf32>", "size of dimension 1 from 6 to 7"),
        ("reinterpret_map %a : !csr to !coo", "cannot change the level types"),
        ("reorder_coo heap_sort %a : !csr to !coo", "only COO tensors"),
        ("assemble (%t), %v : (tensor<2xindex>), tensor<2xf32> to !csr", "has 1 level array"),
        ("concatenate %a, %a {dimension = 0 : index} : !csr, !csr to !csr", "which sums to 8"),
        ("positions %a {level = 2 : index} : !csr to memref<?xindex>", "asks for level 2"),
        ("coordinates %coo {level = 1 : index} : !coo to memref<?xindex>", "strided"),
        ("coordinates_buffer %a : !csr to memref<?xindex>", "singleton levels"),
        ("values %v : tensor<2xf32> to memref<?xf32>", "a tensor with a sparse encoding"),
        ("lvl %a, %c2 : !csr", "asks for level 2"),
        ("crd_translate dim_to_lvl [%i] as #CSR : index", "must turn 2 coordinates into 2"),
        ("storage_specifier.get %s lvl_sz : !specifier", "needs a level"),
        ("storage_specifier.get %s dim_offset at 0 : !specifier", "only a slice has"),
        ("push_back %i, %m, %x : index, memref<3xindex>, f32", "cannot append f32"),
        (
            "sort heap_sort %c2, %m {perm_map = affine_map<(i, j) -> (i, j)>} : memref<3xindex>",
            "sorts 4 elements",
        ),
        ("binary %x, %i : f32, index to f32 overlap={} left={} right=identity", "right=identity"),
        ("unary %x : f32 to f32 present={} absent={sparse_tensor.yield %x : f32}", "a constant"),
        ("select %x : f32 { ^bb0(%y: f32): sparse_tensor.yield %y : f32 }", "to yield (i1)"),
        ("foreach in %a : !csr do { ^bb0(%y: f32): }", "to take (index, index, f32)"),
        ("extract_iteration_space %a lvls = 1 : !csr -> !rows", "takes a parent iterator"),
        ("iterate %it in %rows at(%p, %q) : !rows {}", "more coordinates than fit"),
        ("coiterate (%rows) : (!rows) case %p {} case %q {}", "repeats case 0 as case 1"),
    ],
)
def test_bad_ops(op, message):
    assert message in refusal(f"{_OPERANDS} sparse_tensor.{op}\n return }}")
