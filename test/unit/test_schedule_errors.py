"""A schedule that cannot be kept to is an error at its op, with a way out."""

import pytest
from legalized_kernels import DOT, kernel, to_loops, with_schedule

import sparse_opt
from sparse_opt.dialects import linalg

PRODUCT = kernel("ik,kj->ij", "csr|csr|csr", DOT, new=True)
SPMV = kernel("ij,j->i", "csc|dense|dense", DOT)
ALTERNATING = kernel("ij->", "csr|dense", "%r = arith.subf %a, %o")
DENSE = kernel("ij,j->i", "dense|dense|dense", DOT)
CSC = "#sparse_tensor.encoding<{map = (i, j) -> (j : dense, i : compressed)}>"


def refusal(text, schedule, run=to_loops):
    with pytest.raises(sparse_opt.SparseOptError) as raised:
        run(with_schedule(text, schedule))
    (diagnostic,) = raised.value.diagnostics
    place = diagnostic.location.file_location()
    assert "linalg.generic" in text.splitlines()[place.line - 1]
    return diagnostic


@pytest.mark.parametrize(
    ("schedule", "complaint"),
    [
        ("[0, 1]", "must be a dictionary"),
        ("{oder = [0, 1]}", "did you mean 'order'"),
        ("{order = 0}", "must be a list"),
        ("{order = [1]}", "must name every loop, as [1, 0] does"),
        ("{order = [0, 0]}", "names loop 0 twice"),
        ("{parallel = [2]}", "names 2, but the loops are [0, 1]"),
        ("{parallel = [0.5]}", "but the loops are [0, 1]"),
        ('{parallel = ["i"]}', "names 'i', but the loops are [0, 1]"),
        ('{loops = ["i", "i"]}', "a string of its own for each of 2 loops"),
        ('{merges = ["seek"]}', "a word for each of 2 loops"),
        ('{merges = {"1" = "gallop"}}', "there is no merge 'gallop'"),
        ('{workspace = "hash"}', "did you mean 'hashed'"),
        ("{assembly = 3}", "there is no assembly"),
        ("{copies = [0]}", "a copy is written"),
        ("{dense_only = 1}", "takes no value"),
    ],
)
def test_malformed(schedule, complaint):
    message = refusal(SPMV, schedule).message
    assert "malformed schedule" in message and complaint in message


@pytest.mark.parametrize(
    ("text", "schedule", "reason", "nearest"),
    [
        (PRODUCT, "{order = [2, 0, 1]}", "inside a reduction", "{order = [0, 2, 1]}"),
        (ALTERNATING, "{order = [1, 0]}", "depends on the order", "{order = [0, 1]}"),
        (SPMV, "{parallel = [1]}", "loop 1: several iterations write", "{parallel = [0]}"),
        (SPMV, "{parallel = [0, 1]}", "loop 1: several iterations write", "{parallel = [0]}"),
        (SPMV, '{loops = ["i", "j"], parallel = ["j"]}', "loop j: several", '{parallel = ["i"]}'),
        (SPMV, '{merges = ["seek", "auto"]}', "loop 0", '{merges = ["branch", "auto"]}'),
        (SPMV, '{assembly = "append"}', "dense buffer", '{assembly = "store"}'),
        (SPMV, '{order = [1, 0], workspace = "hashed"}', "workspace", "{order = [1, 0]}"),
        (SPMV, "{order = [0, 1], copies = []}", "order", "operand = 0 : i64}], order = [0, 1]}"),
        (SPMV, "{copies = [{operand = 0}]}", "would store its absent", "{copies = []}"),
        (
            SPMV,
            f"{{copies = [{{operand = 1, encoding = {CSC}}}]}}",
            "not a sparse",
            "{copies = []}",
        ),
        (SPMV, "{copies = [{operand = 7}]}", "the operands are 0 to 2", "{copies = []}"),
    ],
)
@pytest.mark.parametrize("passes", [None, "sparse-schedule", "sparse-reinterpret-map"])
def test_not_legal(text, schedule, reason, nearest, passes):
    def alone(text):
        sparse_opt.run_pipeline(sparse_opt.parse(text), passes)

    if passes and text is ALTERNATING:
        text = text.replace("iterator_types", "legalized, iterator_types")
    diagnostic = refusal(text, schedule, alone if passes else to_loops)
    assert "not legal" in diagnostic.message and reason in diagnostic.message
    assert diagnostic.notes[0].message.endswith(nearest)


def test_a_dense_kernel_takes_none():
    assert "none of its operands is sparse" in refusal(DENSE, "{order = [1, 0]}").message


def test_a_kernel_that_runs_on_dense_copies_takes_none():
    text = kernel("ij->i", "csr|dense", "vector.print %a; %r = arith.addf %o, %a")
    assert "runs on dense copies" in refusal(text, "{order = [0, 1]}").message


def test_a_kernel_whose_only_sparse_operand_becomes_dense_takes_none():
    text = kernel("ij->i", "dense|sparse", "%r = arith.subf %a, %o")
    assert "dense copy of its only sparse" in refusal(text, "{order = [0, 1]}").message


def test_a_rewrite_that_leaves_no_sparse_operand_says_so():
    text = kernel("ij,ij->i", "csr|dense|dense", "%r = math.fma %b, %b, %o")
    with pytest.warns(UserWarning, match="does not apply to a result"):
        sparse_opt.run_pipeline(
            sparse_opt.parse(with_schedule(text, "{order = [1, 0]}")), "sparse-legalize"
        )


def test_any_order_suits_a_dense_result_under_blocks():
    text = with_schedule(kernel("ij->ij", "bsr2x2|dense", "%r = arith.negf %a"), "{order = [1, 0]}")
    assert to_loops(text).find_all(linalg.GenericOp) == []
