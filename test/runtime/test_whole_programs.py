"""Programs with loops, branches and calls keep their meaning, and free what they allocate.

`SPARSE_OPT_SEEDS=500` tries more programs.
"""

import os
from unittest import mock

import pytest
from random_programs.control_flow import random_program
from support import mlir_runner, run_command, sparse_opt

from sparse_opt import parse, run_pipeline
from sparse_opt.cli.run_command import command as sparse_run
from sparse_opt.interpreter import interpret
from sparse_opt.interpreter.ops import memref

COUNT = int(os.environ.get("SPARSE_OPT_SEEDS", "6"))
TO_BUFFERS = "--sparsification-and-bufferization="
PIPELINES = [
    [f"{TO_BUFFERS}vl=2 parallelization-strategy=any-storage-any-loop"],
    ["--linalg-fuse-elementwise-ops", f"{TO_BUFFERS}optimize", "--sparse-free-buffers"],
    [f"{TO_BUFFERS}enable-runtime-library", "--sparse-free-buffers"],
    [
        *("--sparse-legalize", "--sparse-reinterpret-map", "--sparsification", "--cse"),
        *("--loop-invariant-code-motion", "--canonicalize", "--inline", "--cse"),
        "--sparsification-and-bufferization",
    ],
]


@pytest.mark.parametrize("flags", PIPELINES, ids=["tuned", "optimized", "library", "by hand"])
@pytest.mark.parametrize("seed", range(COUNT // 3))
def test_each_pass_keeps_the_meaning(seed, flags):
    text = random_program(seed * len(PIPELINES) + PIPELINES.index(flags))
    status, _, err = sparse_opt("--verify-semantics", *flags, stdin=text)
    assert status == 0, f"{err}\n{text}"
    assert "--verify-semantics checked" in err
    assert "@main" not in err


@pytest.mark.parametrize("seed", range(1000, 1000 + COUNT))
def test_compiled_programs_print_what_interpreted_ones_do(seed, capfd):
    text = random_program(seed)
    run_command(sparse_run, ["-", "--no-cache"], text).checked()
    assert capfd.readouterr().out == interpret(parse(text)).printed


@pytest.mark.parametrize("seed", range(2000, 2000 + COUNT))
def test_programs_on_the_runtime_library_run_in_llvm(seed):
    text = random_program(seed)
    lowered = sparse_opt("--sparsifier", stdin=text).checked()
    assert mlir_runner(lowered).checked() == interpret(parse(text)).printed


@pytest.mark.parametrize("seed", range(3000, 3000 + COUNT))
def test_all_that_is_allocated_is_freed(seed):
    module, buffers = parse(random_program(seed)), []
    options = f"create-sparse-deallocs optimize={['false', 'true'][seed % 2]}"
    run_pipeline(module, f"sparsification-and-bufferization{{{options}}},sparse-free-buffers")

    def recording(allocate):
        def record(*arguments):
            view = allocate(*arguments)
            buffers.append(view.buffer)
            return view

        return record

    with (
        mock.patch.object(memref, "allocate", recording(memref.allocate)),
        mock.patch.object(memref, "reallocated", recording(memref.reallocated)),
    ):
        interpret(module)
    on_heap = [buffer for buffer in buffers if buffer.origin == "heap"]
    assert on_heap
    assert all(buffer.freed_by for buffer in on_heap)
