"""Sparsification against mlir-opt's text, and against dense evaluation in Python."""

import re

import pytest
from kernel_programs import module, program
from support import ROOT, assert_same_as_llvm, mlir_opt, mlir_runner, needs_llvm, sparse_opt

pytestmark = needs_llvm

SCHEDULE = ["--linalg-generalize-named-ops", "--sparse-reinterpret-map"]
TO_BUFFERS = [
    "--stage-sparse-ops",
    "--lower-sparse-ops-to-foreach=enable-runtime-library=false",
    "--lower-sparse-foreach-to-scf",
    "--sparse-tensor-codegen",
    "--sparse-buffer-rewrite",
    "--sparse-storage-specifier-to-llvm",
]
TO_LLVM = [
    "--empty-tensor-to-alloc-tensor",
    "--one-shot-bufferize=bufferize-function-boundaries allow-return-allocs-from-loops",
    "--convert-linalg-to-loops",
    "--expand-realloc",
    "--convert-scf-to-cf",
    "--expand-strided-metadata",
    "--lower-affine",
    "--convert-vector-to-llvm",
    "--convert-to-llvm",
    "--reconcile-unrealized-casts",
]


@pytest.mark.parametrize("strategy", ["none", "dense-outer-loop"])
def test_loops_are_alike(strategy):
    text = (ROOT / "test/transforms/sparsification/loops.mlir").read_text()
    assert_same_as_llvm(text, *SCHEDULE, f"--sparsification=parallelization-strategy={strategy}")


def compiles(kernel):
    return not sparse_opt(*SCHEDULE, "--sparsification", stdin=kernel.text).err


@pytest.mark.parametrize(
    ("seeds", "options"),
    [
        (range(8), "parallelization-strategy=any-storage-any-loop"),
        (range(8, 14), "sparse-emit-strategy=sparse-iterator"),
    ],
)
def test_an_encoding_does_not_change_the_answer(seeds, options):
    kernels = list(filter(compiles, map(program, seeds)))
    assert len(kernels) > len(seeds) // 2
    passes = [f"--sparsification={options}", "--lower-sparse-iteration-to-scf"]
    loops = sparse_opt(*SCHEDULE, *passes, stdin=module(kernels)).checked()
    buffers = mlir_opt(*TO_BUFFERS, stdin=loops).checked()
    unaliased = re.sub(r"(to_tensor %\S+) :", r"\1 restrict writable :", buffers)
    printed = mlir_runner(mlir_opt(*TO_LLVM, stdin=unaliased).checked()).checked()
    assert [*map(int, printed.split())] == [n for kernel in kernels for n in kernel.expected]
