"""Malformed tensor, memref and bufferization ops get a message that says what is wrong."""

import pytest
from support import sparse_opt

PROGRAM = """
!t = tensor<4x6xf32>
!m = memref<4x6xf32>
func.func @f(%t: !t, %m: !m, %s: memref<4x6xf32, strided<[8, 1]>>, %i: index, %x: f32) {{
  {}
  return
}}"""

CASES = {
    "one for each '?'": "%0 = tensor.empty() : tensor<?xf32>",
    "needs 2 subscripts": "%0 = tensor.extract %t[%i] : !t",
    "their shapes differ": "%0 = tensor.cast %t : !t to tensor<4x5xf32>",
    "needs 2 values": "%0 = tensor.from_elements %x : tensor<2xf32>",
    "past the end of dimension 1": (
        "%0 = tensor.extract_slice %t[0, 4] [1, 3] [1, 1] : !t to tensor<3xf32>"
    ),
    "not the slice's shape": (
        "%0 = tensor.extract_slice %t[0, 0] [2, 3] [1, 1] : !t to tensor<3xf32>"
    ),
    "make tensor<24xf32>": "%0 = tensor.collapse_shape %t [[0, 1]] : !t into tensor<20xf32>",
    "once, in order": "%0 = tensor.collapse_shape %t [[1, 0]] : !t into tensor<24xf32>",
    "joins its inputs to tensor<8x6xf32>": "%0 = tensor.concat dim(0) %t, %t : (!t, !t) -> !t",
    "pads its source to tensor<5x6xf32>": (
        "%0 = tensor.pad %t low[1, 0] high[0, 0] {"
        " ^bb0(%a: index, %b: index): tensor.yield %x : f32 } : !t to !t"
    ),
    "gives memref<2x2xf32, strided<[6, 1], offset: 7>>": (
        "%0 = memref.subview %m[1, 1] [2, 2] [1, 1] : !m to memref<2x2xf32>"
    ),
    "not contiguous": (
        "%0 = memref.collapse_shape %s [[0, 1]]"
        " : memref<4x6xf32, strided<[8, 1]>> into memref<24xf32>"
    ),
    "can only add or drop": "%0 = memref.cast %s : memref<4x6xf32, strided<[8, 1]>> to !m",
    "not a memref.global": "%0 = memref.get_global @f : !m",
    "did you mean 'restrict'": "%0 = bufferization.to_tensor %m restrct : !m to !t",
    "needs 'writable'": "bufferization.materialize_in_destination %t in %m : (!t, !m) -> ()",
}


@pytest.mark.parametrize("message", CASES)
def test_message(message):
    status, _, errors = sparse_opt(stdin=PROGRAM.format(CASES[message]))
    assert status == 1
    assert errors.startswith("<stdin>:5:")
    assert message in errors
