"""--verify-semantics catches wrong passes, accepts right ones, and says what it leaves out."""

from pathlib import Path

import pytest
from support import EXAMPLES, sparse_opt

from sparse_opt.passes.base import DEFINED

PLUGIN = Path(__file__).with_name("inputs") / "wrong_passes.py"
LOOPS = ["--linalg-generalize-named-ops", "--sparse-reinterpret-map", "--sparsification"]
BUFFERS = ["--linalg-generalize-named-ops", "--sparsification-and-bufferization"]
SPMV = (EXAMPLES / "spmv.mlir").read_text()
CSC_SPMV = SPMV.replace("i : dense, j : compressed", "j : dense, i : compressed")
ADD = """
#V = #sparse_tensor.encoding<{ map = (i) -> (i : compressed) }>
func.func @add(%a: tensor<4xf64, #V>, %b: tensor<4xf64, #V>) -> tensor<4xf64, #V> {
  %e = tensor.empty() : tensor<4xf64, #V>
  %r = linalg.add ins(%a, %b : tensor<4xf64, #V>, tensor<4xf64, #V>)
                  outs(%e : tensor<4xf64, #V>) -> tensor<4xf64, #V>
  return %r : tensor<4xf64, #V>
}
"""
WINDOW = """
#V = #sparse_tensor.encoding<{ map = (i) -> (i : compressed) }>
func.func @window(%a: tensor<?xi32>, %k: tensor<?xi32, #V>, %y: tensor<?xi32>) -> tensor<?xi32> {
  %r = linalg.conv_1d ins(%a, %k : tensor<?xi32>, tensor<?xi32, #V>)
                      outs(%y : tensor<?xi32>) -> tensor<?xi32>
  return %r : tensor<?xi32>
}
"""
BLOCKED_SPMV = SPMV.replace(
    "i : dense, j : compressed",
    "i floordiv 2 : dense, j floordiv 3 : compressed, i mod 2 : dense, j mod 3 : dense",
)
COMPRESS = """
#V = #sparse_tensor.encoding<{ map = (i) -> (i : compressed) }>
func.func @gather(%v: memref<4xf64>, %f: memref<4xi1>, %a: memref<4xindex>) -> tensor<4xf64, #V> {
  %c1 = arith.constant 1 : index
  %e = tensor.empty() : tensor<4xf64, #V>
  %t = sparse_tensor.compress %v, %f, %a, %c1 into %e[]
    : memref<4xf64>, memref<4xi1>, memref<4xindex>, tensor<4xf64, #V>
  %r = sparse_tensor.load %t hasInserts : tensor<4xf64, #V>
  return %r : tensor<4xf64, #V>
}
"""
ZEROS = """
func.func @zeros() -> tensor<3xf32> {
  %zero = arith.constant 0.0 : f32
  %e = tensor.empty() : tensor<3xf32>
  %r = linalg.fill ins(%zero : f32) outs(%e : tensor<3xf32>) -> tensor<3xf32>
  return %r : tensor<3xf32>
}
"""
STORE = """
func.func @store(%m: memref<i32>) {
  %nine = arith.constant 9 : i32
  memref.store %nine, %m[] : memref<i32>
  return
}
"""
PRINT = "func.func @show(%x: i32) {\n  vector.print %x : i32\n  return\n}"
REUSES_OUTPUT = SPMV.replace("-> tensor<?xf64> {", "-> (tensor<?xf64>, tensor<?xf64>) {").replace(
    "return %result : tensor<?xf64>", "return %result, %y : tensor<?xf64>, tensor<?xf64>"
)


@pytest.fixture(scope="module", autouse=True)
def forget_wrong_passes():
    yield
    for name, kind in list(DEFINED.items()):
        if PLUGIN.stem in kind.__module__:
            del DEFINED[name]


def verified(text, *flags):
    return sparse_opt(f"--load-pass-plugin={PLUGIN}", "--verify-semantics", *flags, stdin=text)


@pytest.mark.parametrize(
    ("text", "flags", "message"),
    [
        (SPMV, [*LOOPS, "--add-to-sub"], "'add-to-sub' changed result #0 of @spmv"),
        (SPMV, ["--wrong-inside"], "'add-to-sub' changed result #0 of @spmv"),
        (SPMV, [*BUFFERS, "--skew-products"], "'skew-products' changed result #0"),
        (SPMV, [*LOOPS, "--run-one-more"], "'run-one-more' made @spmv fault"),
        (SPMV, [*LOOPS, "--run-at-least-once"], "'run-at-least-once' "),
        (CSC_SPMV, [*LOOPS, "--parallelize-all"], "the iterations conflict"),
        (SPMV, [*BUFFERS, "--free-early"], "uses memory after it was freed"),
        (ADD, [*BUFFERS, "--drop-counts"], "'drop-counts' "),
        (ZEROS, ["--forget-fills"], "'forget-fills' changed result #0 of @zeros"),
        (STORE, ["--drop-effects"], "changed what argument #0 holds afterwards"),
        (PRINT, ["--drop-effects"], "changed the printed text of @show"),
        (PRINT, ["--drop-functions"], "removed the public function @show"),
    ],
    ids=lambda value: value[-1] if isinstance(value, list) else "",
)
def test_wrong_pass_is_caught(text, flags, message):
    status, out, err = verified(text, *flags, "--canonicalize")
    assert (status, out) == (1, "")
    assert message in err
    assert "canonicalize" not in err


def test_inputs_and_both_results_are_shown():
    err = verified(ADD, "--linalg-generalize-named-ops", "--add-to-sub").err
    notes = [line.split(":")[1] for line in err.splitlines() if line.startswith("note:")]
    assert notes[:4] == [" argument #0", " argument #1", " result #0 before", " result #0 after"]
    assert "floats may differ by 2.7e-10" in err


@pytest.mark.parametrize(
    ("text", "flags"),
    [
        (SPMV, [*LOOPS, "--round-products"]),
        (REUSES_OUTPUT, LOOPS),
        (REUSES_OUTPUT, BUFFERS),
        (WINDOW, BUFFERS),
        (COMPRESS, ["--sparse-tensor-codegen"]),
        (BLOCKED_SPMV, [*LOOPS, "--sparse-vectorization=vl=2"]),
        (ADD, [*BUFFERS, "--sparse-storage-specifier-to-llvm"]),
        (ADD, [BUFFERS[0], "--sparsification-and-bufferization=enable-runtime-library"]),
        (ADD, ["--sparse-assembler"]),
        (ADD, ["--sparse-assembler=direct-out"]),
    ],
    ids=lambda value: value[-1] if isinstance(value, list) else "",
)
def test_right_passes_are_checked_and_accepted(text, flags):
    status, out, err = verified(text, *flags)
    assert status == 0, err
    assert err.startswith("remark: --verify-semantics checked 1 of 1 function")
    assert out == sparse_opt(f"--load-pass-plugin={PLUGIN}", *flags, stdin=text).out


@pytest.mark.parametrize(
    ("text", "flags", "remark"),
    [
        (PRINT, ["--convert-to-llvm"], "@show after 'convert-to-llvm': the interpreter does not"),
        ("func.func @f(%p: !llvm.ptr) { return }", [], "@f: no input can be made up"),
        ("func.func @f(%t: tensor<9999x9999xf32>) { return }", [], "is too large"),
        ("func.func private @f() { return }", ["--symbol-dce"], "removed this private function"),
        ("func.func @f() { cf.br ^a\n^a: cf.br ^a }", [], "takes too many steps"),
        (
            "func.func private @g()\nfunc.func @f() { call @g() : () -> ()\n return }",
            [],
            "calls @g, which has no body",
        ),
        (
            "func.func @f() -> tensor<2xi8> { %e = tensor.empty() : tensor<2xi8>\n"
            "return %e : tensor<2xi8> }",
            [],
            "@f in part of result #0",
        ),
    ],
    ids=range(7),
)
def test_nothing_is_skipped_in_silence(text, flags, remark):
    status, _, err = verified(text, *flags)
    assert status == 0, err
    assert "remark: could not check" in err
    assert remark in err
