"""Malformed linalg ops get a message that says what is wrong."""

import pytest
from support import sparse_opt

PROGRAM = """
!v = tensor<4xf32>
!m = tensor<4x4xf32>
!c = tensor<?x?x?xf32>
#i = affine_map<(i) -> (i)>
#ij = affine_map<(i, j, k) -> (i, j)>
#ik = affine_map<(i, j, k) -> (i, k)>
func.func @f(%v: !v, %m: !m, %c: !c, %w: tensor<5xf32>, %b: memref<4xf32>, %n: tensor<4xi32>,
             %x: f64) {{
  {}
  return
}}"""
BODY = "{ ^bb0(%p: f32, %q: f32): linalg.yield %p : f32 } -> !v"


def generic(maps="#i, #i", kinds='"parallel"', input="%v : !v", body=BODY):
    return (
        f"linalg.generic {{indexing_maps = [{maps}], iterator_types = [{kinds}]}}"
        f" ins({input}) outs(%v : !v) {body}"
    )


CASES = {
    "2 operands, but 1 indexing map": generic(maps="#i"),
    "did you mean": generic(kinds='"paralel"'),
    "2 loops, but indexing map #0 takes 1": generic(kinds='"parallel", "parallel"'),
    "1 subscript to operand #0": generic(input="%m : !m"),
    "whose size is 4": generic(input="%w : tensor<5xf32>"),
    "runs from 1 to 4": generic(maps="affine_map<(i) -> (i + 1)>, #i"),
    "tensors only": generic(input="%b : memref<4xf32>"),
    "an element of each operand": generic(input="%n : tensor<4xi32>"),
    "an element of each output": generic(body=BODY.replace("%p : f32 }", "%x : f64 }")),
    "types of its tensor outputs": generic(body=BODY.removesuffix(" -> !v")),
    "asks for loop 1": generic(body=BODY.replace("linalg", "linalg.index 1 : index linalg")),
    "body of a linalg op": "linalg.index 0 : index",
    "value of type f32": "linalg.fill ins(%x : f64) outs(%v : !v) -> !v",
    "takes 2 inputs": "linalg.add ins(%v : !v) outs(%v : !v) -> !v",
    "not defined on i32": "linalg.exp ins(%n : tensor<4xi32>) outs(%v : !v) -> !v",
    "needs 'kind='": "linalg.elementwise ins(%v : !v) outs(%v : !v) -> !v",
    "takes no 'indexing_maps": "linalg.exp indexing_maps = [] ins(%v : !v) outs(%v : !v) -> !v",
    "use linalg.contract": (
        "linalg.matmul indexing_maps = [#ik, #ij, #ij] ins(%m, %m : !m, !m) outs(%m : !m) -> !m"
    ),
    "runs over both inputs": (
        "linalg.contract indexing_maps = [#ik, #ij, #ij] ins(%m, %m : !m, !m) outs(%m : !m) -> !m"
    ),
    "needs indexing_maps": "linalg.contract ins(%m, %m : !m, !m) outs(%m : !m) -> !m",
    "tensor<1xi64>": (
        "linalg.conv_1d_nwc_wcf {strides = dense<1> : tensor<2xi64>}"
        " ins(%c, %c : !c, !c) outs(%c : !c) -> !c"
    ),
    "needs a permutation": "linalg.transpose ins(%m : !m) outs(%m : !m) permutation = [0, 0]",
    "'permutation = [...]'": "linalg.transpose ins(%m : !m) outs(%m : !m)",
    "distinct dimensions": "linalg.broadcast ins(%v : !v) outs(%m : !m) dimensions = [2]",
    "rising dimensions": "linalg.reduce { arith.addf } ins(%m : !m) outs(%v : !v) dimensions = [2]",
    "either a body or an op": "linalg.map ins(%v : !v) outs(%v : !v)",
    "did you mean 'math.exp'": "linalg.map { math.epx } ins(%v : !v) outs(%v : !v)",
    "unknown op 'math.epx'": "linalg.map { math.epx {} } ins(%v : !v) outs(%v : !v)",
}


@pytest.mark.parametrize("message", CASES)
def test_refusal(message):
    outcome = sparse_opt(stdin=PROGRAM.format(CASES[message]))
    assert outcome.status == 1
    assert outcome.err.startswith("<stdin>:10:")
    assert message in outcome.err


def test_assembler_needs_static_arguments():
    program = """#SV = #sparse_tensor.encoding<{map = (i) -> (i : compressed)}>
    func.func @f(%a: tensor<?xf32, #SV>) { return }"""
    outcome = sparse_opt("--sparse-assembler", stdin=program)
    assert outcome.status == 1
    assert "make its shape static" in outcome.err
