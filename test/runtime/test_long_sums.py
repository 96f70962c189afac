"""A sum of narrow floats keeps its accuracy, however long it is and wherever it is kept."""

import numpy as np
import pytest
from scipy import sparse

import sparse_opt
from sparse_opt import Kernel, SparseTensor, einsum
from sparse_opt.runtime.interpreted import InterpretedFunction

pytest.importorskip("llvmlite")

TERMS = 100_000
bfloat16 = pytest.importorskip("ml_dtypes").bfloat16
TENTHS = {"f16": np.float16(0.1), "bf16": bfloat16(0.1), "f32": np.float32(0.1)}
TENTHS["complex64"] = np.complex64(0.1 - 0.3j)

KERNELS = [
    ("ij->", "csr", "dense"),
    ("ij->", "dense", "dense"),
    ("ij->i", "csr", "dense"),
    ("ij->i", "csc", "dense"),
    ("ij->i", "dense", "dense"),
    ("ij->i", "dcsr", "sparse"),
    ("ij->i", "dcsc", "sparse"),
    ("ij,j->i", "coo", "dense"),
    ("ij,j->i", "bsr2x2", "dense"),
    ("ij,jk->ik", "csr", "dense"),
    ("ij,jk->ik", "bsr2x2", "dense"),
    ("ij,jk->ik", "csr", "csr"),
    ("ij,kj->ik", "csr", "csr"),
]


def dense(result):
    return result.toarray() if hasattr(result, "toarray") else np.asarray(result)


def assert_accurate(result, term, count=TERMS):
    result, exact = dense(result), count * complex(term)
    assert result.dtype == term.dtype
    wanted = np.array(exact if exact.imag else exact.real).astype(term.dtype)
    assert result.size and np.allclose(result.astype(complex), complex(wanted), rtol=2e-7, atol=0)


def check(subscripts, format, result, term, **options):
    sizes = {"i": 2, "j": TERMS, "k": 3}
    _, *others = subscripts.partition("->")[0].split(",")
    first = np.full((2, TERMS), term)
    first = first if format == "dense" else SparseTensor(first, format)
    ones = [np.ones([sizes[letter] for letter in letters], term.dtype) for letters in others]
    found = einsum(subscripts, first, *ones, format=result, **options)
    assert_accurate(found, term, TERMS * (2 if subscripts.endswith(">") else 1))


@pytest.mark.parametrize("type", ["f32", "complex64"])
@pytest.mark.parametrize(("subscripts", "format", "result"), KERNELS)
def test_kernels(subscripts, format, result, type):
    check(subscripts, format, result, TENTHS[type], threads=2)


@pytest.mark.parametrize("type", ["f16", "bf16"])
@pytest.mark.parametrize("format", ["csr", "csc"])
def test_half_floats(format, type):
    check("ij,j->i", format, "dense", TENTHS[type], threads=1)


@pytest.mark.parametrize(
    "options",
    [
        "optimize=false",
        "vl=8",
        "parallelization-strategy=any-storage-any-loop",
        "sparse-emit-strategy=sparse-iterator",
    ],
)
@pytest.mark.parametrize("format", ["csr", "csc"])
def test_options(format, options):
    check("ij->i", format, "dense", TENTHS["f32"], threads=2, options=options)


def test_merged_operands():
    tenths = SparseTensor(np.full(TERMS, TENTHS["f32"]), "sparse")
    ones = SparseTensor(np.ones(TERMS, np.float32), "sparse")
    assert_accurate(einsum("i,i->", tenths, ones), TENTHS["f32"])


def test_unsorted_list():
    places = np.arange(2 * TERMS) % 2, np.arange(2 * TERMS) // 2
    listed = sparse.coo_array((np.full(2 * TERMS, TENTHS["f32"]), places))
    assert_accurate(einsum("ij->i", listed), TENTHS["f32"])


ROW_SUMS = """
#A = #sparse_tensor.encoding<{{ map = (i, j) -> ({levels}) }}>
#Y = #sparse_tensor.encoding<{{ map = (i) -> (i : compressed) }}>
func.func @sums(%a: tensor<?x?xf16, #A>, %y: {y}) -> {y} {{
  %zero = arith.constant 0.0 : f16
  %r = linalg.generic {{
    indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>],
    iterator_types = ["parallel", "reduction"]
  }} ins(%a : tensor<?x?xf16, #A>) outs(%y : {y}) {{
  ^bb0(%x: f16, %old: f16):
    {body}
    linalg.yield %new : f16
  }} -> {y}
  return %r : {y}
}}
"""
BODIES = {
    "sum": "%new = arith.addf %x, %old : f16",
    "difference": "%minus = arith.negf %x : f16\n%new = arith.subf %old, %minus : f16",
    "fma": "%new = math.fma %x, %x, %old : f16",
    "custom": """%new = sparse_tensor.reduce %old, %x, %zero : f16 {
      ^bb0(%p: f16, %q: f16):
        %s = arith.addf %p, %q : f16
        sparse_tensor.yield %s : f16
      }""",
    "guarded": """%new = sparse_tensor.unary %x : f16 to f16 present = {
      ^bb0(%p: f16):
        %s = arith.addf %old, %p : f16
        sparse_tensor.yield %s : f16
      } absent = {}""",
    "chosen": """%s = arith.addf %old, %x : f16
      %is_positive = arith.cmpf ogt, %x, %zero : f16
      %new = arith.select %is_positive, %s, %old : f16""",
}
LEVELS = {"rows": "i : dense, j : compressed", "columns": "j : dense, i : compressed"}


def interpreted(text):
    return Kernel(InterpretedFunction(sparse_opt.parse(text)))


@pytest.mark.parametrize("load", [sparse_opt.compile, interpreted])
@pytest.mark.parametrize("y", ["tensor<?xf16>", "tensor<?xf16, #Y>"])
@pytest.mark.parametrize("order", LEVELS)
@pytest.mark.parametrize("body", BODIES)
def test_bodies_keep_the_output(body, order, y, load):
    text = ROW_SUMS.format(levels=LEVELS[order], y=y, body=BODIES[body])
    start = np.array([8, 16], np.float16)
    found = load(text)(np.ones((2, 3000), np.float16), start)
    assert dense(found).tolist() == [3008, 3016] and start.tolist() == [8, 16]


@pytest.mark.parametrize("order", LEVELS)
def test_update_in_place(order):
    text = ROW_SUMS.format(levels=LEVELS[order], y="tensor<?xf16>", body=BODIES["sum"])
    y = np.array([8, 16], np.float16)
    sparse_opt.compile(text)(np.ones((2, 3000), np.float16), y, out=y)
    assert y.tolist() == [3008, 3016]


@pytest.mark.parametrize("load", [sparse_opt.compile, interpreted])
@pytest.mark.parametrize("order", LEVELS)
def test_a_body_that_looks_at_its_sum_rounds_each_step(order, load):
    body = "%s = arith.addf %old, %x : f16\n%new = math.absf %s : f16"
    text = ROW_SUMS.format(levels=LEVELS[order], y="tensor<?xf16>", body=body)
    found = load(text)(np.ones((2, 3000), np.float16), np.zeros(2, np.float16))
    assert found.tolist() == [2048, 2048]


LIST = "(i, j) -> (i: compressed(nonunique{0}), j: singleton{1})"
LISTS = {"ordered": LIST.format("", ""), "unordered": LIST.format(", nonordered", "(nonordered)")}
CSR = "(i, j) -> (i: dense, j: compressed)"
BSR = "(i, j) -> (i floordiv 2: dense, j floordiv 2: compressed, i mod 2: dense, j mod 2: dense)"
CONVERT = "%r = sparse_tensor.convert %a : !A to !R"
USES_OF_REPEATS = {
    "to csr": (CSR, CONVERT),
    "to blocks": (BSR, CONVERT),
    "to dense": (None, CONVERT),
    "extract": (
        None,
        """%x = tensor.extract %a[%c1, %c1] : !A
        %r = tensor.insert %x into %zeros[%c1, %c1] : !R""",
    ),
    "kernel": (None, "%r = linalg.add ins(%a, %zeros : !A, !R) outs(%zeros : !R) -> !R"),
    "update": (
        None,
        """%r = linalg.generic {
            indexing_maps = [#id, #id], iterator_types = ["parallel", "parallel"]}
            ins(%a : !A) outs(%zeros : !R) {
          ^bb0(%x: !E, %y: !E):
            %s = ADD %y, %x : !E
            linalg.yield %s : !E
        } -> !R""",
    ),
}


def repeats_program(use, order, type):
    """Its list has all the values at (1, 1)."""
    target, body = USES_OF_REPEATS[use]
    encoding = f", #sparse_tensor.encoding<{{map = {target}}}>" if target else ""
    element = "complex<f32>" if type == "complex64" else type
    zero, add = ("(0.0, 0.0)", "complex.add") if type == "complex64" else ("0.0", "arith.addf")
    return f"""
    #id = affine_map<(i, j) -> (i, j)>
    !E = {element}
    !A = tensor<2x2x!E, #sparse_tensor.encoding<{{map = {LISTS[order]}}}>>
    !R = tensor<2x2x!E{encoding}>
    func.func @f(%p: tensor<2xindex>, %c: tensor<?x2xindex>, %v: tensor<?x!E>) -> !R {{
      %c1 = arith.constant 1 : index
      %zeros = arith.constant dense<{zero}> : tensor<2x2x!E>
      %a = sparse_tensor.assemble (%p, %c), %v
        : (tensor<2xindex>, tensor<?x2xindex>), tensor<?x!E> to !A
      {body.replace("ADD", add)}
      return %r : !R
    }}"""


def check_repeats(function, type, count=5000):
    term = TENTHS[type]
    found = dense(function(np.array([0, count]), np.ones((count, 2), int), np.full(count, term)))
    assert np.count_nonzero(found) == 1
    assert_accurate(found[1:, 1:], term, count)


@pytest.mark.parametrize("use", USES_OF_REPEATS)
@pytest.mark.parametrize(
    ("order", "type", "options"),
    [
        ("unordered", "f32", ""),
        ("ordered", "f16", ""),
        ("unordered", "complex64", "optimize=false"),
    ],
)
def test_repeated_entries(use, order, type, options):
    check_repeats(sparse_opt.compile(repeats_program(use, order, type), options=options), type)


@pytest.mark.parametrize("use", USES_OF_REPEATS)
def test_repeated_entries_in_the_interpreter(use):
    module = sparse_opt.parse(repeats_program(use, "unordered", "f32"))
    check_repeats(Kernel(InterpretedFunction(module)), "f32")
