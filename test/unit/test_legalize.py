"""Each kind of kernel that sparse-legalize rewrites gives what NumPy gives, once it is loops."""

import re
from typing import NamedTuple

import numpy as np
import pytest

import sparse_opt
from sparse_opt.interpreter import Entries, interpret
from sparse_opt.ir import SparseOptError, verify
from sparse_opt.ir.diagnostics import reporting_to
from sparse_opt.transforms.sparse_legalize import Goals, Kind, legalize

BLOCKS = "(i, j) -> (i floordiv {0} : dense, j floordiv {0} : compressed, i mod {0} : dense, j mod {0} : dense)"  # noqa: E501
MAPS = {
    "SV": "(i) -> (i : compressed)",
    "BAG": "(i) -> (i : compressed(nonunique, nonordered))",
    "CSR": "(i, j) -> (i : dense, j : compressed)",
    "CSC": "(i, j) -> (j : dense, i : compressed)",
    "DCSR": "(i, j) -> (i : compressed, j : compressed)",
    "COO": "(i, j) -> (i : compressed(nonunique), j : singleton)",
    "UCOO": "(i, j) -> (i : compressed(nonunique, nonordered), j : singleton(nonordered))",
    "BSR": BLOCKS.format(2),
    "BSR4": BLOCKS.format(4),
    "NV": "(i, j) -> (i : dense, j floordiv 4 : dense, j mod 4 : structured[2, 4])",
    "BATCH": "(i, j) -> (i : batch, j : compressed)",
    "CSF": "(i, j, k) -> (i : compressed, j : compressed, k : compressed)",
}
ALIASES = "".join(f"#{n} = #sparse_tensor.encoding<{{ map = {m} }}>\n" for n, m in MAPS.items())
CALLEES = """
func.func private @times(%x: f64, %y: f64) -> f64 {
  %z = arith.mulf %x, %y : f64
  return %z : f64
}
"""
TO_LOOPS = (
    "empty-tensor-to-alloc-tensor,sparse-copy-insertion,sparse-reinterpret-map,sparsification"
)

A = np.array([[2.0, 0, 0, -3], [0, 0, 5, 0], [0, 0, 0, 0], [-7, -1, -2, -4]])
B = np.array([[0.0, 6, 0, 1], [2, 0, 0, 0], [0, 3, 8, 0], [0, 0, 9, 5]])
D = np.arange(1.0, 17).reshape(4, 4)
U, V = np.array([0.0, 3, 0, -2]), np.array([1.0, 4, 0, 0])
ONES, ZEROS = np.ones(4), np.zeros((4, 4))


class Operand(NamedTuple):
    data: np.ndarray
    subscripts: str
    encoding: str = ""
    is_empty: bool = False

    def type(self, dynamic):
        sizes = "".join("?x" if dynamic else f"{size}x" for size in self.data.shape)
        return f"tensor<{sizes}f64{f', #{self.encoding}' if self.encoding else ''}>"


def empty(subscripts, encoding, *shape):
    return Operand(np.zeros(shape or [4] * len(subscripts.split(","))), subscripts, encoding, True)


class Case(NamedTuple):
    inputs: list
    output: Operand
    body: str
    """Ops on f64 with `;` between them, from %a, %b, ... and the output's %o, to %r."""
    expected: np.ndarray
    dense: Kind | None = None
    """The cost that does not follow the stored entries, if there is one."""


def kernel(inputs, outputs, body, yielded="%r", dynamic=False):
    operands = [*inputs, *outputs]
    loops = sorted({*re.findall(r"\b[i-l]\b", " ".join(o.subscripts for o in operands))})
    maps = ", ".join(f"affine_map<({', '.join(loops)}) -> ({o.subscripts})>" for o in operands)
    written = [s.strip() for s in outputs[0].subscripts.split(",")]
    kinds = ", ".join('"parallel"' if loop in written else '"reduction"' for loop in loops)
    types = [operand.type(dynamic) for operand in operands]
    names = [f"%t{n}" for n in range(len(operands))]
    made, parameters = [], []
    for name, type, operand in zip(names, types, operands, strict=True):
        sizes = ", ".join(f"%n{size}" for size in operand.data.shape if dynamic)
        made += [f"{name} = tensor.empty({sizes}) : {type}"] * operand.is_empty
        parameters += [f"{name}: {type}"] * (not operand.is_empty)
    count = len(inputs)
    elements = [f"%{'abc'[n]}" if n < 3 else f"%x{n}" for n in range(count)]
    elements += ["%o", "%p"][: len(outputs)]
    ops = [op if ":" in op else f"{op} : f64" for op in body.split(";") if op]
    results, lines = ", ".join(types[count:]), "\n".join
    returned = ", ".join(f"%result#{n}" for n in range(len(outputs)))
    return f"""
func.func @main({", ".join(parameters)}) -> ({results}) {{
  %zero = arith.constant 0.0 : f64
  %one = arith.constant 1.0 : f64
  {lines(f"%n{size} = arith.constant {size} : index" for size in range(1, 9))}
  {lines(made)}
  %result:{len(outputs)} = linalg.generic {{indexing_maps = [{maps}], iterator_types = [{kinds}]}}
    ins({", ".join(names[:count])} : {", ".join(types[:count])})
    outs({", ".join(names[count:])} : {results}) {{
  ^bb0({", ".join(f"{element}: f64" for element in elements)}):
    {lines(ops)}
    linalg.yield {yielded} : {", ".join(["f64"] * len(outputs))}
  }} -> ({results})
  return {returned} : {results}
}}"""


def parse(text):
    return sparse_opt.parse(ALIASES + CALLEES + text)


def dense_array(result):
    if not isinstance(result, Entries):
        return result
    array = np.zeros(result.shape)
    np.add.at(array, tuple(result.coordinates.T), result.values)
    return array


def run(text, arguments, goals=None):
    """The results, and the changes that the pass recorded."""
    module, remarks = parse(text), []
    with reporting_to(remarks.append):
        changes = legalize(module, goals)
        verify(module)
        sparse_opt.run_pipeline(module, TO_LOOPS, verify_each=False)
    assert all(remark.severity == "remark" for remark in remarks), remarks
    assert not re.search(r"linalg\.generic.*#sparse|sparse_tensor\.(unary|binary)", str(module))
    return interpret(module, "main", arguments).results, changes


def check(case, *, dynamic=False):
    operands = [*case.inputs, case.output]
    text = kernel(case.inputs, [case.output], case.body, dynamic=dynamic)
    (result,), changes = run(text, [operand.data for operand in operands if not operand.is_empty])
    np.testing.assert_allclose(dense_array(result), case.expected)
    costly = {change.kind for change in changes} & {Kind.DENSE_COPY, Kind.DENSE_LOOP}
    assert costly == {case.dense} - {None}
    return result


def matrix(data, encoding, subscripts="i, j"):
    return Operand(data, subscripts, encoding)


def vector(data, encoding="", subscripts="i"):
    return Operand(data, subscripts, encoding)


def product(left, right, output):
    return [matrix(A, left, "i, k"), matrix(B, right, "k, j")], output


SUM = "%r = arith.addf %a, %b"
ADD = "%r = arith.addf %o, %a"
DOT = "%m = arith.mulf %a, %b; %r = arith.addf %o, %m"
MAX = "%r = arith.maximumf %o, %a"
CSR_A, TO_CSR, SCALAR = matrix(A, "CSR"), empty("i, j", "CSR"), Operand(np.array(0.0), "")
ALTERNATING = sum(x * (-1) ** n for n, x in enumerate(A.flatten()[::-1]))
KEPT = """%r = sparse_tensor.select %a : f64 {
  ^bb0(%x: f64):
    %positive = arith.cmpf ogt, %x, %zero : f64
    sparse_tensor.yield %positive : i1 }"""
CUSTOM_MAX = """%r = sparse_tensor.reduce %a, %o, %one : f64 {
  ^bb0(%x: f64, %y: f64):
    %most = arith.maximumf %x, %y : f64
    sparse_tensor.yield %most : f64 }"""
ONE_IF_ABSENT = """%r = sparse_tensor.unary %s : f64 to f64 present = {}
  absent = { sparse_tensor.yield %one : f64 }"""

ORDERS = {
    "gram": Case([matrix(A, "CSR", "k, i"), matrix(B, "DCSR", "k, j")], TO_CSR, DOT, A.T @ B),
    "csc times csr": Case(*product("CSC", "CSR", empty("i, j", "COO")), DOT, A @ B),
    "blocks": Case(*product("BSR", "BSR", empty("i, j", "BSR")), DOT, A @ B),
    "two block sizes": Case([matrix(A, "BSR"), matrix(B, "BSR4")], TO_CSR, SUM, A + B),
    "unordered": Case([matrix(A, "UCOO"), matrix(B, "CSC")], TO_CSR, SUM, A + B),
    "two conflicts": Case(
        [matrix(A, "CSC"), matrix(B, "CSC"), matrix(B.T, "CSR")],
        TO_CSR,
        "%s = arith.addf %a, %b; %r = arith.mulf %s, %c",
        (A + B) * B.T,
    ),
    "terms sorted first": Case(
        [matrix(A, "CSR", "k, i"), matrix(B, "CSR", "k, j"), matrix(A, "CSR", "k, l")],
        empty("i, j, l", "CSF"),
        "%n = arith.mulf %a, %b; %m = arith.mulf %n, %c; %r = arith.addf %o, %m",
        np.einsum("ki,kj,kl->ijl", A, B, A),
    ),
}
OUTPUTS = {
    "add into entries": Case([CSR_A], matrix(B, "CSC"), ADD, A + B),
    "product into entries": Case(*product("CSR", "CSR", matrix(B, "DCSR")), DOT, A @ B + B),
    "chain into entries": Case(
        [CSR_A, matrix(B, "CSR")],
        vector(U, "SV"),
        "%s = arith.subf %o, %a; %r = arith.addf %b, %s",
        U + (B - A).sum(1),
    ),
    "semiring into entries": Case([CSR_A], vector(U, "SV"), CUSTOM_MAX, np.array([2, 5, 0, 1])),
    "diagonal": Case([vector(U, "SV")], empty("i, i", "CSR"), "%r = arith.negf %a", np.diag(-U)),
    "onto diagonal": Case([vector(U, "SV")], matrix(A, "CSR", "i, i"), ADD, A + np.diag(U)),
    "polynomial product": Case(
        [vector(U, "SV"), vector(V, "SV", "j")], empty("i + j", "SV", 7), DOT, np.convolve(U, V)
    ),
    "recurrence into entries": Case(
        [vector(U, "SV")],
        matrix(A, "CSR", "i, i"),
        "%r = arith.mulf %a, %o",
        A + np.diag(np.diag(A) * (U - 1)),
        Kind.DENSE_COPY,
    ),
}
SUBSCRIPTS = {
    "trace": Case([matrix(A, "CSR", "i, i")], SCALAR, ADD, np.trace(A)),
    "row": Case([matrix(A, "CSC", "3, i")], vector(ONES), ADD, A[3] + 1),
    "element": Case([matrix(A, "COO", "3, 1")], vector(ONES), ADD, A[3, 1] + ONES),
    "reversed": Case([matrix(A, "DCSR", "3 - i, j")], TO_CSR, ADD, A[::-1]),
    "strided blocks": Case(
        [matrix(A, "BSR", "2 * i + 1, j + 2")], empty("i, j", "CSR", 2, 2), ADD, A[1::2, 2:]
    ),
    "divided": Case(
        [matrix(A, "DCSR", "i floordiv 4, i mod 4")], vector(np.zeros(16)), ADD, A.flatten()
    ),
    "window": Case(
        [vector(U, "BAG", "i + j + 1"), vector(V[:2], "", "j")],
        empty("i", "SV", 2),
        DOT,
        np.correlate(U[1:], V[:2]),
    ),
}
BODIES = {
    "relu": Case([CSR_A], TO_CSR, "%r = arith.maximumf %a, %zero", np.maximum(A, 0)),
    "call": Case(
        [CSR_A, matrix(B, "CSR")],
        TO_CSR,
        "%r = func.call @times(%a, %b) : (f64, f64) -> f64",
        A * B,
    ),
    "branch": Case(
        [CSR_A, matrix(D, "")],
        TO_CSR,
        """%t = arith.cmpf ogt, %b, %one : f64;
        %r = scf.if %t -> f64 { scf.yield %a : f64 } else { scf.yield %zero : f64 }""",
        np.where(D > 1, A, 0),
    ),
    "fma": Case(*product("CSR", "CSR", TO_CSR), "%r = math.fma %a, %b, %o", A @ B),
    "zero only as a whole": Case(
        [CSR_A], TO_CSR, "%e = math.exp %a; %r = arith.subf %e, %one", np.expm1(A)
    ),
    "conditional sum": Case(
        [CSR_A],
        vector(ONES),
        """%t = arith.cmpf one, %a, %zero : f64; %s = arith.addf %o, %one;
        %r = arith.select %t, %s, %o""",
        1 + (A != 0).sum(1),
    ),
    "exp": Case([CSR_A], TO_CSR, "%r = math.exp %a", np.exp(A), Kind.DENSE_LOOP),
    "index": Case(
        [matrix(A, "BSR"), matrix(B, "BSR4")],
        empty("i, j", "CSC"),
        """%j = linalg.index 1 : index; %n = arith.index_cast %j : index to i64;
        %f = arith.sitofp %n : i64 to f64; %s = arith.addf %a, %b; %r = arith.mulf %s, %f""",
        (A + B) * np.arange(4),
    ),
    "semiring after select": Case(
        [CSR_A], TO_CSR, f"{KEPT.replace('%r', '%s')};{ONE_IF_ABSENT}", A <= 0, Kind.DENSE_COPY
    ),
    "semiring on dense tensors": Case([matrix(A, "")], matrix(D, ""), KEPT, np.maximum(A, 0)),
}
REDUCTIONS = {
    "row maxima": Case([matrix(A, "COO")], vector(-9 * ONES), MAX, A.max(1)),
    "maxima from zero": Case([matrix(A, "CSC")], empty("i", "SV"), MAX, A.max(1).clip(0)),
    "maxima into entries": Case([CSR_A], vector(U, "SV"), MAX, np.maximum(A.max(1), U)),
    "row products": Case([CSR_A], vector(ONES), "%r = arith.mulf %a, %o", A.prod(1)),
    "sum of exp": Case(
        [CSR_A],
        vector(ONES, "", "j"),
        "%e = math.exp %a; %r = arith.addf %o, %e",
        1 + np.exp(A).sum(0),
    ),
    "max times": Case(
        *product("CSR", "CSR", matrix(ZEROS - 99, "")),
        "%m = arith.mulf %a, %b; %r = arith.maximumf %o, %m",
        (A[:, :, None] * B).max(1),
    ),
    "Horner's rule": Case(
        [matrix(A, "BSR")],
        SCALAR,
        "%twice = arith.addf %o, %o; %r = arith.addf %twice, %a",
        np.polyval(A.flatten(), 2),
    ),
    "order matters": Case(
        [matrix(A, "CSC")], SCALAR, "%r = arith.subf %a, %o", ALTERNATING, Kind.DENSE_LOOP
    ),
}  # fmt: skip
CASES = {**ORDERS, **OUTPUTS, **SUBSCRIPTS, **BODIES, **REDUCTIONS}


@pytest.mark.parametrize("name", CASES)
def test_kernel_gives_the_dense_result(name):
    check(CASES[name])


@pytest.mark.parametrize("name", ["gram", "product into entries", "window", "sum of exp"])
def test_dynamic_sizes(name):
    check(CASES[name], dynamic=True)


@pytest.mark.parametrize("divisors", [D[0], V])
def test_division_skips_absent_entries_unless_a_divisor_is_zero(divisors):
    with np.errstate(all="ignore"):
        expected = A / divisors[:, None]
    inputs = [CSR_A, vector(divisors)]
    result = check(Case(inputs, TO_CSR, "%r = arith.divf %a, %b", expected, Kind.DENSE_LOOP))
    assert len(result.values) == np.count_nonzero(expected)


def test_groups_of_a_structured_result_are_filled_up():
    result = check(Case([matrix(B, "CSR")], empty("i, j", "NV"), "%r = arith.negf %a", -B))
    assert len(result.values) == 8


def test_sum_of_thirty_vectors():
    inputs = [vector(np.roll(U, n) * n, "SV") for n in range(30)]
    terms = ["%b", "%c", *(f"%x{n}" for n in range(3, 30))]
    sums = ["%a", *(f"%s{n}" for n in range(28)), "%r"]
    body = ";".join(f"{sums[n + 1]} = arith.addf {sums[n]}, {term}" for n, term in enumerate(terms))
    check(Case(inputs, empty("i", "SV"), body, sum(operand.data for operand in inputs)))


def test_independent_results_get_a_kernel_each():
    outputs = [empty("i, j", "CSC"), matrix(D, "")]
    text = kernel([CSR_A], outputs, "%r = arith.negf %a; %s = arith.addf %p, %a", "%r, %s")
    (negated, total), changes = run(text, [A, D])
    np.testing.assert_array_equal(dense_array(negated), -A)
    np.testing.assert_array_equal(total, A + D)
    assert Kind.DENSE_COPY not in [change.kind for change in changes]


def test_results_that_need_each_other_run_densely():
    body = """%t = arith.cmpf ogt, %a, %o : f64; %r = arith.select %t, %a, %o;
        %s = arith.select %t, %b, %p"""
    outputs = [vector(-9 * ONES), vector(ONES)]
    text = kernel([CSR_A, matrix(D, "")], outputs, body, "%r, %s")
    (most, where), changes = run(text, [A, D, -9 * ONES, ONES])
    np.testing.assert_array_equal(most, A.max(1))
    np.testing.assert_array_equal(where, D[range(4), A.argmax(1)])
    assert [change.kind for change in changes] == [Kind.DENSE_COPY]


def function(arguments, result, ops):
    parameters = ", ".join(f"%{name}: {type}" for name, type in zip("ab", arguments, strict=False))
    constants = [f"%n{n} = arith.constant {n} : index" for n in range(4)]
    lines = "\n".join([*constants, "%one = arith.constant 1.0 : f64", ops])
    return f"func.func @main({parameters}) -> {result} {{\n{lines}\nreturn %r : {result}\n}}"


REPEATED = Entries((4, 4), np.array([[3, 1], [0, 3], [3, 1]]), np.array([1.0, 2, 4]))


@pytest.mark.parametrize("encoding", ["CSC", "DCSR", "COO", "UCOO", "BSR", "NV", "BATCH"])
def test_extract(encoding):
    type, data = f"tensor<4x4xf64, #{encoding}>", np.array([[0.0, 2, 0, 3], [1, 0, 0, 5]] * 2)
    ops = f"""%r = tensor.generate {{
      ^bb0(%i: index, %j: index):
        %x = tensor.extract %a[%i, %j] : {type}
        tensor.yield %x : f64
    }} : tensor<4x4xf64>"""
    (result,), _ = run(function([type], "tensor<4x4xf64>", ops), [data])
    np.testing.assert_array_equal(result, data)


def test_extract_sums_duplicates():
    type = "tensor<4x4xf64, #UCOO>"
    text = function([type], "f64", f"%r = tensor.extract %a[%n3, %n1] : {type}")
    assert run(text, [REPEATED])[0] == [5]


def with_block(target, source):
    target = target.copy()
    target[1::2, :2] = source
    return target


PADDING = "{{ ^bb0(%i: index, %j: index): tensor.yield %one : f64 }}"
TENSOR_OPS = {
    "rows": ("tensor.extract_slice %a[1, 0] [3, 4] [1, 1] : {0} to {r}", "CSR", "CSR", A[1:]),
    "column": ("tensor.extract_slice %a[0, %n3] [4, 1] [1, 1] : {0} to {r}", "BSR", "SV", A[:, 3]),
    "steps": ("tensor.extract_slice %a[0, 1] [2, 2] [3, 2] : {0} to {r}", "COO", "", A[::3, 1::2]),
    "insert": (
        "tensor.insert_slice %b into %a[1, 0] [2, 2] [2, 1] : {1} into {0}",
        *("CSC", "CSC", with_block(A, B[:2, :2])),
    ),
    "concat": ("tensor.concat dim(1) %a, %a : ({0}, {0}) -> {r}", "CSR", "BSR", np.hstack([A, A])),
    "pad": (
        f"tensor.pad %a low[1, 0] high[0, 2] {PADDING} : {{0}} to {{r}}",
        *("CSC", "DCSR", np.pad(A, [(1, 0), (0, 2)], constant_values=1)),
    ),
    "materialize": (
        "bufferization.materialize_in_destination %a in %a : ({0}, {0}) -> {0}", "CSC", "CSC", A
    ),
    "elementwise": ("arith.mulf %a, %a : {0}", "CSC", "CSC", A * A),
    "map": ("linalg.map {{ math.absf }} ins(%a : {0}) outs(%a : {0})", "COO", "COO", abs(A)),
}  # fmt: skip


@pytest.mark.parametrize("name", TENSOR_OPS)
def test_tensor_op(name):
    op, old, new, expected = TENSOR_OPS[name]
    types = [matrix(A, old).type(False), "tensor<2x2xf64, #CSR>"]
    result = matrix(expected, new).type(False)
    text = function(types, result, "%r = " + op.format(*types, r=result))
    (got,), changes = run(text, [A, B[:2, :2]])
    np.testing.assert_array_equal(dense_array(got), expected)
    assert Kind.DENSE_COPY not in [change.kind for change in changes]


def test_duplicates_in_a_slice_are_summed():
    old, new = "tensor<4x4xf64, #UCOO>", "tensor<4xf64, #SV>"
    op = f"%r = tensor.extract_slice %a[3, 0] [1, 4] [1, 1] : {old} to {new}"
    (row,), _ = run(function([old], new, op), [REPEATED])
    assert row.items() == [((1,), 5)]


def test_insert_without_a_load_changes_any_element():
    type = "tensor<4x4xf64, #CSC>"
    (result,), _ = run(
        function([type], type, f"%r = tensor.insert %one into %a[%n3, %n1] : {type}"), [A]
    )
    np.testing.assert_array_equal(dense_array(result), np.where(A == -1, 1, A))


def test_copy_for_the_runtime_library():
    type = "tensor<4x4xf64, #BSR>"
    text = function([type], type, f"%r = bufferization.alloc_tensor() copy(%a) : {type}")
    (result,), changes = run(text, [A], Goals(for_library=True))
    np.testing.assert_array_equal(dense_array(result), A)
    assert [change.kind for change in changes] == [Kind.COPY]


def test_unordered_vector_with_duplicates_is_summed_when_converted():
    old, new = "tensor<4xf64, #BAG>", "tensor<4xf64, #SV>"
    module = parse(function([old], new, f"%r = sparse_tensor.convert %a : {old} to {new}"))
    sparse_opt.run_pipeline(module, "stage-sparse-ops,lower-sparse-ops-to-foreach")
    bag = Entries((4,), np.array([[3], [3], [0], [3]]), np.array([1.0, 2, 4, 8]))
    assert interpret(module, "main", [bag]).results[0].items() == [((0,), 4), ((3,), 11)]


def test_inner_products_are_reordered_on_request():
    inputs, output = product("CSR", "CSC", TO_CSR)
    text = kernel(inputs, [output], DOT)
    assert legalize(parse(text)) == []
    (result,), changes = run(text, [A, B], Goals(reorder_products=True))
    np.testing.assert_array_equal(dense_array(result), A @ B)
    assert [change.kind for change in changes] == [Kind.COPY]


def test_what_compiles_is_left_alone():
    for inputs, output in (product("CSR", "CSR", TO_CSR), product("BSR", "", matrix(D, ""))):
        module = parse(kernel(inputs, [output], DOT))
        text = str(module)
        assert legalize(module) == []
        assert str(module) == text


def test_changes_tell_their_reason_and_type():
    case = CASES["gram"]
    first, *_ = legalize(parse(kernel(case.inputs, [case.output], case.body)))
    assert str(first) == "sparse copy: of input 0: the loops do not follow the order of its levels"
    assert "(d1 : compressed, d0 : compressed)" in str(first.type)


def test_unranked_sparse_cast_is_refused():
    old, new = "tensor<4xf64, #SV>", "tensor<*xf64>"
    with pytest.raises(SparseOptError, match="unknown rank"):
        legalize(parse(function([old], new, f"%r = tensor.cast %a : {old} to {new}")))
