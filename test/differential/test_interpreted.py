"""Interpreted programs print what they do when LLVM compiles and runs them."""

from pathlib import Path

import pytest
from support import mlir_opt, mlir_runner, needs_llvm, without_addresses
from test_lowering import LLVM_LOWERING

import sparse_opt
from sparse_opt.interpreter import interpret

pytestmark = needs_llvm

INPUTS = Path(__file__).parent / "inputs"
BUFFERIZE = [
    "--convert-elementwise-to-linalg",
    "--one-shot-bufferize=bufferize-function-boundaries",
    "--convert-linalg-to-loops",
]


def lines(text):
    return without_addresses(text).splitlines()


@pytest.mark.parametrize("name", ["lowering_buffers", "lowering_vectors", "tensors"])
def test_prints_the_same(name):
    text = (INPUTS / f"{name}.mlir").read_text()
    flags = [*(BUFFERIZE if name == "tensors" else []), "--memref-expand", *LLVM_LOWERING]
    expected = mlir_runner(mlir_opt(*flags, stdin=text).checked()).checked()
    assert lines(interpret(sparse_opt.parse(text)).printed) == lines(expected)
