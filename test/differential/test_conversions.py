"""Conversions between formats keep the numbers, by generated code and by LLVM's library."""

import itertools

import pytest
from support import mlir_runner, sparse_opt

LEVELS = {
    "csr": "i : dense, j : compressed",
    "csc": "j : dense, i : compressed",
    "dcsr": "i : compressed, j : compressed",
    "coo": "i : compressed(nonunique), j : singleton",
    "list": "i : compressed(nonunique, nonordered), j : singleton(nonordered)",
    "shuffled": "i : dense, j : compressed(nonordered)",
    "bsr": "i floordiv 2 : dense, j floordiv 2 : compressed, i mod 2 : dense, j mod 2 : dense",
    "two_of_four": "i : dense, j floordiv 4 : dense, j mod 4 : structured[2, 4]",
    "all_dense": "i : dense, j : dense",
}
MATRIX = "[[1.0, 0.0, 0.0, 2.0], [0.0, 0.0, 3.0, 0.0]]"
PRINTED = "( ( 1, 0, 0, 2 ), ( 0, 0, 3, 0 ) )"
DENSE = "tensor<2x4xf64>"
ROUTES = ["--sparsifier=enable-runtime-library=false", "--sparsifier=enable-runtime-library=true"]


def sparse(name, shape="2x4"):
    return f"tensor<{shape}xf64, #sparse_tensor.encoding<{{ map = (i, j) -> ({LEVELS[name]}) }}>>"


def shown(value, type, shape="2x4"):
    return f"""%shown = sparse_tensor.convert {value} : {type} to tensor<{shape}xf64>
        %row = vector.transfer_read %shown[%c0, %c0], %pad
            : tensor<{shape}xf64>, vector<{shape}xf64>
        vector.print %row : vector<{shape}xf64>"""


def program(cases):
    functions = [
        f"""func.func @case{n}() {{
            %c0 = arith.constant 0 : index
            %pad = arith.constant 0.0 : f64
            %matrix = arith.constant dense<{MATRIX}> : {DENSE}
            {body}
            return
        }}"""
        for n, body in enumerate(cases)
    ]
    calls = "\n".join(f"call @case{n}() : () -> ()" for n in range(len(cases)))
    return "\n".join([*functions, f"func.func @main() {{\n{calls}\nreturn\n}}"])


def run(text, *flags):
    return mlir_runner(sparse_opt(*flags, stdin=text).checked()).checked().splitlines()


def through(first, second):
    return f"""%a = sparse_tensor.convert %matrix : {DENSE} to {sparse(first)}
        %b = sparse_tensor.convert %a : {sparse(first)} to {sparse(second)}
        {shown("%b", sparse(second))}"""


@pytest.mark.parametrize("route", ROUTES)
def test_from_format_to_format(route):
    names = list(LEVELS)
    pairs = [*itertools.pairwise(names), *itertools.pairwise(reversed(names))]
    assert run(program([through(*pair) for pair in pairs]), route) == [PRINTED] * len(pairs)


def test_repeated_coordinates_are_summed():
    def summed(name):
        return f"""%pos = arith.constant dense<[0, 5]> : tensor<2xindex>
            %crd = arith.constant dense<[[1, 2], [0, 3], [0, 0], [1, 2], [0, 3]]>
                : tensor<5x2xindex>
            %val = arith.constant dense<[1.0, 5.0, 1.0, 2.0, -3.0]> : tensor<5xf64>
            %a = sparse_tensor.assemble (%pos, %crd), %val
                : (tensor<2xindex>, tensor<5x2xindex>), tensor<5xf64> to {sparse("list")}
            %b = sparse_tensor.convert %a : {sparse("list")} to {sparse(name)}
            %count = sparse_tensor.number_of_entries %b : {sparse(name)}
            vector.print %count : index
            {shown("%b", sparse(name))}"""

    counts = {"csc": 3, "coo": 3, "two_of_four": 4, "all_dense": 8}
    expected = [line for count in counts.values() for line in (str(count), PRINTED)]
    assert run(program([summed(name) for name in counts]), ROUTES[0]) == expected


def test_concatenation_sums_repeated_coordinates():
    def joined(type):
        return f"""%pos = arith.constant dense<[0, 3]> : tensor<2xindex>
            %crd = arith.constant dense<[[0, 1], [0, 1], [0, 3]]> : tensor<3x2xindex>
            %val = arith.constant dense<[1.0, 5.0, 2.0]> : tensor<3xf64>
            %a = sparse_tensor.assemble (%pos, %crd), %val
                : (tensor<2xindex>, tensor<3x2xindex>), tensor<3xf64> to {sparse("coo", "1x4")}
            %b = sparse_tensor.concatenate %a, %a {{dimension = 0 : index}}
                : {sparse("coo", "1x4")}, {sparse("coo", "1x4")} to {type}
            {shown("%b", type)}"""

    types = [DENSE, *map(sparse, ["csr", "csc", "all_dense", "two_of_four"])]
    expected = ["( ( 0, 6, 0, 2 ), ( 0, 6, 0, 2 ) )"] * len(types)
    assert run(program([joined(type) for type in types]), ROUTES[0]) == expected


def test_reshapes_sum_repeated_coordinates():
    vector = "tensor<8xf64, #sparse_tensor.encoding<{ map = (i) -> (i : compressed) }>>"

    def flattened(name):
        return f"""%pos = arith.constant dense<[0, 3]> : tensor<2xindex>
            %crd = arith.constant dense<[[0, 1], [0, 1], [1, 3]]> : tensor<3x2xindex>
            %val = arith.constant dense<[1.0, 5.0, 2.0]> : tensor<3xf64>
            %a = sparse_tensor.assemble (%pos, %crd), %val
                : (tensor<2xindex>, tensor<3x2xindex>), tensor<3xf64> to {sparse(name)}
            %b = tensor.collapse_shape %a [[0, 1]] : {sparse(name)} into {vector}
            %c = sparse_tensor.convert %b : {vector} to tensor<8xf64>
            %row = vector.transfer_read %c[%c0], %pad : tensor<8xf64>, vector<8xf64>
            vector.print %row : vector<8xf64>"""

    printed = run(program([flattened("coo"), flattened("list")]), ROUTES[0])
    assert printed == ["( 0, 6, 0, 0, 0, 0, 0, 2 )"] * 2


@pytest.mark.parametrize("route", ROUTES)
def test_reshapes_follow_dimensions_not_levels(route):
    def reshaped(old, new):
        return f"""%a = sparse_tensor.convert %matrix : {DENSE} to {sparse(old)}
            %shape = arith.constant dense<[4, 2]> : tensor<2xindex>
            %b = tensor.reshape %a(%shape)
                : ({sparse(old)}, tensor<2xindex>) -> {sparse(new, "4x2")}
            {shown("%b", sparse(new, "4x2"), "4x2")}"""

    cases = [reshaped("csc", "csr"), reshaped("csr", "csc"), reshaped("bsr", "bsr")]
    assert run(program(cases), route) == ["( ( 1, 0 ), ( 0, 2 ), ( 0, 0 ), ( 3, 0 ) )"] * 3


def with_conversion_left(old, new):
    """Loops and insertions all around, but the conversion between sparse tensors still whole."""
    marker = f"call @between(%a) : ({sparse(old)}) -> {sparse(new)}"
    body = through(old, new).replace(
        f"sparse_tensor.convert %a : {sparse(old)} to {sparse(new)}", marker
    )
    declared = f"func.func private @between({sparse(old)}) -> {sparse(new)}\n{program([body])}"
    lowered = sparse_opt(
        "--sparse-tensor-rewrite", "--mlir-print-local-scope", stdin=declared
    ).checked()
    defined = f"""func.func private @between(%a: {sparse(old)}) -> {sparse(new)} {{
        %b = sparse_tensor.convert %a : {sparse(old)} to {sparse(new)}
        return %b : {sparse(new)}
    }}"""
    return "\n".join(
        defined if "private @between" in line else line for line in lowered.splitlines()
    )


@pytest.mark.parametrize(
    ("strategy", "new"), [(0, "dcsr"), (1, "dcsr"), (2, "dcsr"), (0, "csc"), (1, "csc"), (7, "bsr")]
)
def test_sparse_to_sparse_strategies(strategy, new):
    flag = f"--sparse-tensor-conversion=s2s-strategy={strategy}"
    assert run(with_conversion_left("csr", new), flag, "--sparsifier") == [PRINTED]
