"""Whole programs give on a GPU what they give in the interpreter, or on the CPU.

`SPARSE_OPT_SEEDS=500` tries more random ones. A failure shows the program and its inputs.
"""

import os
import random
import re
import runpy
import sys
from functools import partial

import numpy as np
import pytest
from random_programs import random_function
from random_programs.tensors import TensorType
from runtime import test_random_programs as on_cpu
from support import EXAMPLES, ROOT, run_command

if sys.platform != "linux":
    pytest.skip("NVIDIA's packages need Linux", allow_module_level=True)

import sparse_opt
from sparse_opt.cli.run_command import command as sparse_run
from sparse_opt.interpreter import interpret

pytestmark = pytest.mark.usefixtures("cuda")

KNOWN_TO_RUN = (2, 3, 4, 6, 8)
SEEDS = range(int(os.environ.get("SPARSE_OPT_SEEDS", "0"))) or KNOWN_TO_RUN
REFUSAL = re.compile("cannot run on a GPU, since|a GPU cannot fill a new")
TRANSFERS = ["regular-dma", "pinned-dma", "zero-copy"]


def on_host(result):
    return result.get() if hasattr(result, "get") else result


@pytest.mark.parametrize("seed", SEEDS)
def test_random_programs_agree_with_the_interpreter(seed):
    function, rng = random_function(seed), random.Random(f"inputs {seed}")
    text = str(function)
    print(text)
    floats = re.findall(r"f(?:16|32|64)", text)
    tolerance = max((on_cpu.TOLERANCES[type] for type in floats), default=0)
    module = sparse_opt.parse(text)
    try:
        kernel = sparse_opt.compile(text, device="cuda", transfer=rng.choice(TRANSFERS))
    except sparse_opt.SparseOptError as problem:
        if seed in KNOWN_TO_RUN or not REFUSAL.search(str(problem)):
            raise
        pytest.skip("the program is refused, with the reason")
    for densities in on_cpu.DENSITIES:
        arguments = on_cpu.random_arguments(rng, function, densities)
        print("// Called with", *map(on_cpu.as_array, arguments), sep="\n")
        expected = interpret(module, "main", arguments).results
        operands = [*map(on_cpu.for_kernel, arguments, kernel.signature.parameters)]
        is_moved = [hasattr(operand, "shape") and rng.random() < 0.3 for operand in operands]
        results = kernel(
            *(sparse_opt.to_device(x) if m else x for x, m in zip(operands, is_moved, strict=True))
        )
        results = map(on_host, results if isinstance(results, tuple) else [results])
        for result, right, (_, type, _) in zip(results, expected, function.results, strict=True):
            on_cpu.assert_agree(on_cpu.as_array(result), on_cpu.as_array(right), tolerance)
            if isinstance(type, TensorType) and type.encoding:
                on_cpu.assert_well_stored(result, type.encoding)


@pytest.mark.parametrize(
    ("name", "file", "result"),
    [
        ("pagerank", "roads.mtx", "rank"),
        ("conjugate_gradients", "roads.mtx", "x"),
        ("shortest_paths", "roads.mtx", "found"),
        ("graph_layer", "roads.mtx", "activations"),
        ("cp_decomposition", "visits.tns", "error"),
    ],
)
def test_the_examples(monkeypatch, name, file, result):
    monkeypatch.setattr(sys, "argv", [name, str(EXAMPLES / file)])
    run = partial(runpy.run_path, str(EXAMPLES / f"{name}.py"), run_name="__main__")
    expected = run()[result]
    monkeypatch.setattr(sparse_opt, "jit", partial(sparse_opt.jit, device="cuda"))
    np.testing.assert_allclose(run()[result], expected, rtol=1e-7, atol=1e-12)


def test_the_manual(monkeypatch):
    """The programs for CuPy and PyTorch run where those are."""
    from gpu.test_device_operands import _is_there  # noqa: PLC0415

    monkeypatch.chdir(ROOT)
    page = (ROOT / "docs/gpu.md").read_text()
    programs = re.findall(r"^```python\n(.*?)^```", page, re.MULTILINE | re.DOTALL)
    ran = 0
    for program in programs:
        if all(map(_is_there, re.findall(r"^import (cupy|torch)$", program, re.MULTILINE))):
            exec(program, {"__name__": __name__})
            ran += 1
    commands = re.findall(r"^sparse-run (.*)$", page, re.MULTILINE)
    for command in commands:
        assert run_command(sparse_run, command.split()).checked()
    assert ran and commands
