"""--explain."""

import re
import sys

import pytest
from support import EXAMPLES, SPLIT, run_process, sparse_opt

from sparse_opt.passes.decisions import announce, listening

TO_LOOPS = ["--linalg-generalize-named-ops", "--sparse-reinterpret-map", "--sparsification"]
WHOLE = "--sparsification-and-bufferization"
SPMV = EXAMPLES / "spmv.mlir"
TYPES = """
!csr = tensor<8x8xf64, #sparse_tensor.encoding<{map = (i, j) -> (i: dense, j: compressed)}>>
!dense = tensor<8x8xf64>
!vector = tensor<8xf64>
"""


def explained(*arguments, stdin=""):
    """With single spaces between columns."""
    outcome = sparse_opt("--explain", *arguments, stdin=stdin)
    assert outcome.status == 0, outcome.err
    return re.sub(r"(?<=\S) +", " ", outcome.err)


def einsum(subscripts, formats, *flags):
    return explained("--einsum", subscripts, "--formats", formats, *(flags or TO_LOOPS))


def kernel(body, output="!dense", subscripts="row, col", inner="parallel"):
    return f"""{TYPES}
#in = affine_map<(row, col) -> (row, col)>
func.func @f(%M: !csr, %out: {output}) -> {output} {{
  %r = linalg.generic {{indexing_maps = [#in, affine_map<(row, col) -> ({subscripts})>],
                       iterator_types = ["parallel", "{inner}"]}}
      ins(%M : !csr) outs(%out : {output}) {{
    ^bb0(%m: f64, %o: f64):
      {body}
      linalg.yield %v : f64
  }} -> {output}
  return %r : {output}
}}"""


@pytest.mark.parametrize("example", ["spmv", "spgemm", "convolution"])
def test_output_is_the_same(example):
    arguments = [EXAMPLES / f"{example}.mlir", f"{WHOLE}=vl=4"]
    assert sparse_opt(*arguments, "--explain").checked() == sparse_opt(*arguments).checked()


def test_nothing_is_loaded_without_the_flag():
    program = (
        "import sys; from sparse_opt.cli.opt_command import command;"
        f"command.run({[str(SPMV), *TO_LOOPS]}); print([m for m in sys.modules if 'insight' in m])"
    )
    assert run_process(sys.executable, "-c", program).checked().endswith("[]\n")


def test_a_listener_hears_only_while_it_listens():
    heard = []
    with listening(heard.append):
        announce("during")
    announce("after")
    assert heard == ["during"]


@pytest.mark.parametrize("flags", [TO_LOOPS, [WHOLE], ["--sparsifier"], ["--emit=llvm"]])
def test_any_pipeline_tells_of_the_kernel_once(flags):
    text = explained(SPMV, *flags)
    assert text.startswith(f"{SPMV}:8:13: linalg.matvec in @spmv\n")
    for line in ["y(i) += A(i, j) * x(j)", "A in ?x?xf64 i: dense, j: compressed", "{A} => y +="]:
        assert text.count(line) == 1


@pytest.mark.parametrize(
    ("subscripts", "formats", "lines"),
    [
        ("ij,j->i", "csc,dense", ["Loop order: j (reduction), i", "loop i runs over the entries"]),
        ("ab,b->a", "csr,dense", ["result(a) += A(a, b) * B(b)", "a outside b needed A stores"]),
        ("ij,ij->ij", "csc,dense", ["j outside i needed", "i outside j given up"]),
        ("ij,ij->ij", "csr,dense", ["i outside j preferred it goes through B row by row"]),
        ("ij,ij->", "csr,csr", ["loop j intersects the entries of A and B", "{A, B} =>"]),
        ("ij,ij->ij", "csr,csc,csr", ["j outside i needed B", "transposed copy B'", "{A, B'} =>"]),
        ("ik,kj->ij", "csr,csr,csr", ["workspace for a row of result: with k outside j"]),
    ],
)
def test_order_and_lattices(subscripts, formats, lines):
    text = einsum(subscripts, formats, "--sparse-reinterpret-map", "--sparsification")
    assert [line for line in lines if line not in text] == []


def test_blocks_split_loops():
    blocks = "i floordiv 2 : dense, j floordiv 2 : compressed, i mod 2 : dense, j mod 2 : dense"
    text = explained(*TO_LOOPS, stdin=SPMV.read_text().replace("i : dense, j : compressed", blocks))
    assert "Loop order: i0, j0 (reduction), i1, j1 (reduction)" in text
    assert "i = i0 * 2 + i1" in text
    assert "loop j0 runs over the entries of A" in text


@pytest.mark.parametrize(
    ("formats", "options", "lines"),
    [
        ("csr", "any-storage-any-loop", ["loop i parallel", "loop j parallel"]),
        ("csr", "dense-any-loop", ["loop j serial the strategy takes only dense loops"]),
        ("csc", "any-storage-any-loop", ["loop j serial several iterations write the same"]),
        ("csr", "dense-outer-loop sparse-emit-strategy=sparse-iterator", ["no parallel form"]),
    ],
)
def test_parallel_loops_are_those_of_the_output(formats, options, lines):
    flags = ["--einsum=ij,j->i", f"--formats={formats},dense", "--sparse-reinterpret-map"]
    flags.append(f"--sparsification=parallelization-strategy={options}")
    text = explained(*flags)
    assert [line for line in lines if line not in text] == []
    claimed = len(re.findall(r"loop \w parallel", text))
    assert claimed == sparse_opt(*flags).checked().count("scf.parallel")


@pytest.mark.parametrize(
    ("subscripts", "formats", "options", "line"),
    [
        ("ij,j->i", "csr,dense", "", "loop j vector 4 iterations at once, 1 gather, lanes"),
        ("ij,j->i", "csc,dense", "", "loop i vector 4 iterations at once, 1 gather, a scatter"),
        ("ij,ij->", "csr,csr", "", "loop j scalar it is an scf.while"),
        ("ij,ij->", "csr,csc", "", "loop i scalar it is an scf.while"),
        ("ij,j->i", "csr:complex<f64>,dense", "", "loop j scalar the carried value is not"),
        ("ij,j->i", "csr,dense", "parallelization-strategy=any-storage-any-loop", "parallel al"),
    ],
)
def test_vector_loops(subscripts, formats, options, line):
    text = einsum(subscripts, formats, f"{WHOLE}=vl=4 {options}")
    (verdict,) = text.partition("Vector:\n")[2].partition("Added:")[0].strip().splitlines()
    assert line in verdict


def test_loops_that_the_input_had_already():
    loops = sparse_opt(SPMV, *TO_LOOPS).checked()
    assert "innermost loop vector 8" in explained("--sparse-vectorization=vl=8", stdin=loops)


def test_declined_kernel_gets_a_reason_and_advice():
    text = explained(*TO_LOOPS, stdin=kernel("%v = math.exp %m : f64"))
    assert "out(row, col) = exp(M(row, col))" in text
    assert "Not sparsified: its body may need the entries that are not stored" in text
    assert "at fault math.exp\n    to do run --sparse-legalize first" in text


def test_kernel_that_could_not_be_scheduled():
    text = einsum("ki,kj->ij", "csr,csr,csr")
    assert "Not sparsified: its inputs need a reduction loop outside" in text
    assert "run --sparse-legalize before --sparse-reinterpret-map" in text


def test_legalized_kernel_keeps_its_names():
    text = einsum("ki,kj->ij", "csr,csr,csr", WHOLE)
    written, _, made = text.partition("Rewritten: by sparse-legalize")
    assert "result(i, j) += A(k, i) * B(k, j)" in written
    assert "result(i, j) += A'(k, i) * B(k, j)" in made
    assert "Loop order: i, k (reduction), j" in made
    assert text.count("Loop order") == 1


def test_semiring_regions_and_comparisons_are_spelled():
    body = """%v = sparse_tensor.unary %m : f64 to f64
      present = { ^bb0(%x: f64):
        %large = arith.cmpf ogt, %x, %o : f64
        %y = arith.select %large, %x, %o : f64
        sparse_tensor.yield %y : f64 }
      absent = {}"""
    text = explained(*TO_LOOPS, stdin=kernel(body))
    assert "{M} => out = unary(M; present: select(M > out, M, out))" in text


def test_copies_and_sorts_of_other_ops():
    program = f"""{TYPES}
func.func @f(%d: !dense, %v: !vector, %x: f64, %i: index) -> (!vector, !vector, !vector) {{
  %still = tensor.insert %x into %v[%i] : !vector
  %ones = arith.constant dense<1.0> : !vector
  %constant = tensor.insert %x into %ones[%i] : !vector
  return %still, %v, %constant : !vector, !vector, !vector
}}
!csc = tensor<8x8xf64, #sparse_tensor.encoding<{{map = (i, j) -> (j: dense, i: compressed)}}>>
func.func @g(%a: !csr) -> !csc {{
  %b = sparse_tensor.convert %a : !csr to !csc
  return %b : !csc
}}"""
    program = "\n".join(sorted(program.splitlines(), key=lambda line: not line.startswith("!")))
    first, second, third = explained(WHOLE, stdin=program).split("<stdin>")[1:]
    assert "tensor.insert in @f" in first and "old contents are still needed" in first
    assert "copy of operand 1" in second and "read-only" in second
    assert "sparse_tensor.convert in @g" in third and "sort:" in third


def test_when_nothing_was_decided():
    assert "no pass turned these kernels into loops" in explained(SPMV, "--cse")
    assert "y(i) += A(i, j) * x(j)" in explained(SPMV)
    assert "no linalg op with a sparse operand (it has 2 linalg ops" in einsum("ij->i", "dense")


def test_unused_kernel():
    unused = SPMV.read_text().replace("return %result", "return %y")
    assert "No loops of its own" in explained("--sparsifier", stdin=unused)


def test_kernels_without_a_place_stay_apart():
    function = SPMV.read_text().replace("-> tensor<?xf64>\n", "-> tensor<?xf64> loc(unknown)\n")
    second = function[function.index("func.func") :].replace("@spmv", "@again")
    text = explained(*TO_LOOPS, stdin=function + second)
    assert re.findall(r"<unknown place>: linalg.matvec in @(\w+)", text) == ["spmv", "again"]


def test_a_part_that_fails_is_explained_as_far_as_it_got():
    flags = ["--split-input-file", *TO_LOOPS, "--sparse-vectorization", "--explain"]
    outcome = sparse_opt(*flags, stdin=SPLIT.join([SPMV.read_text(), "junk", SPMV.read_text()]))
    assert outcome.status == 1
    assert outcome.err.count("Lattices") == 2


def test_names_cannot_steer_the_terminal():
    text = explained(stdin=SPMV.read_text().replace("@spmv", r'@"a\1B[2Jb"'))
    assert "in @a?[2Jb" in text
