"""The stand-in for LLVM's runtime library stores what it is given, or says why not."""

import sys

import pytest
from support import run_process

import sparse_opt

CSR = "i : dense, j : compressed"
# As mlir-opt lowers it, without the checks that --sparsifier adds.
UNCHECKED = (
    "lower-sparse-ops-to-foreach{enable-runtime-library=true},lower-sparse-foreach-to-scf,"
    "sparse-tensor-conversion"
)


def run(levels, body):
    """`body` makes %t, which is printed."""
    module = sparse_opt.parse(f"""
        #E = #sparse_tensor.encoding<{{ map = (i, j) -> ({levels}) }}>
        !T = tensor<3x300xf64, #E>
        func.func @main() {{
          {body}
          sparse_tensor.print %t : !T
          return
        }}""")
    sparse_opt.run_pipeline(module, UNCHECKED)
    script = "import sys; from sparse_opt.cli.run import main; sys.exit(main())"
    return run_process(sys.executable, "-c", script, "-O0", "--no-cache", stdin=str(module))


def inserting(*places):
    lines = ["%t0 = tensor.empty() : !T"]
    for n, (i, j) in enumerate(places):
        lines += [
            f"%i{n} = arith.constant {i} : index",
            f"%j{n} = arith.constant {j} : index",
            f"%v{n} = arith.constant {n + 1}.0 : f64",
            f"%t{n + 1} = tensor.insert %v{n} into %t{n}[%i{n}, %j{n}] : !T",
        ]
    return "\n".join([*lines, f"%t = sparse_tensor.load %t{len(places)} hasInserts : !T"])


def assembling(positions, coordinates):
    return f"""
        %p = arith.constant dense<{positions}> : tensor<4xindex>
        %c = arith.constant dense<{coordinates}> : tensor<3xindex>
        %v = arith.constant dense<[1.0, 2.0, 3.0]> : tensor<3xf64>
        %t = sparse_tensor.assemble (%p, %c), %v
           : (tensor<4xindex>, tensor<3xindex>), tensor<3xf64> to !T"""


@pytest.mark.parametrize(
    "levels, coordinates, values",
    [(CSR, "( 5, 2, 7 )", "( 2, 3, 1 )"), (f"{CSR}(nonordered)", "( 5, 7, 2 )", "( 2, 1, 3 )")],
)
def test_entries_inserted_out_of_order_get_to_their_rows(levels, coordinates, values):
    status, out, _ = run(levels, inserting((2, 7), (0, 5), (2, 2)))
    assert status == 0 and "pos[1] : ( 0, 1, 1, 3 )" in out
    assert f"crd[1] : {coordinates}" in out and f"values : {values}" in out


def test_sound_arrays_are_assembled():
    status, out, _ = run(CSR, assembling([0, 2, 2, 3], [4, 9, 1]))
    assert status == 0 and "crd[1] : ( 4, 9, 1 )" in out


@pytest.mark.parametrize(
    "body, reason",
    [
        (inserting((3, 0)), "inserts at [3, 0]"),
        (assembling([0, 2, 1, 3], [4, 9, 1]), "positions that are negative or go down"),
        (assembling([0, 2, 2, 3], [4, 300, 1]), "index 300"),
        (assembling([0, 2, 2, 3], [9, 4, 1]), "out of order"),
        (assembling([0, 2, 2, 3], [4, 4, 1]), "repeated coordinates"),
    ],
    ids=["outside", "descending", "too-large", "unsorted", "repeated"],
)
def test_what_cannot_be_stored_is_an_error(body, reason):
    status, _, err = run(CSR, body)
    assert status == 1 and reason in err and "Traceback" not in err
