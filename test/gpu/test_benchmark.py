"""benchmarks/gpu.py, on tiny matrices. No time is held to anything."""

import importlib.util
import re
import sys

import pytest
from support import ROOT, run_process

if sys.platform != "linux":
    pytest.skip("NVIDIA's packages need Linux", allow_module_level=True)

from gpu import ptxas

from sparse_opt.ir.locations import Source
from sparse_opt.planner.statistics import Statistics
from sparse_opt.runtime.compiled import Options, Variant, compile_source

SCRIPT = ROOT / "benchmarks/gpu.py"
# The rows, the entries and the longest row that the benchmark's matrices have, about.
FULL_SIZES = {"stencil": (1 << 21, 50_000_000, 32), "graph": (1 << 22, 64_000_000, 1 << 17)}


@pytest.fixture
def script(cuda, monkeypatch):
    """Not `benchmark`: pytest-benchmark, where it is installed, ends the run over that name."""
    monkeypatch.syspath_prepend(SCRIPT.parent)
    specification = importlib.util.spec_from_file_location("gpu_benchmark", SCRIPT)
    module = importlib.util.module_from_spec(specification)
    specification.loader.exec_module(module)
    monkeypatch.setattr(module, "_MOST_CALLS", 1)
    with module.device():
        yield module


def test_each_kernel_agrees_with_cusparse(cuda):
    lines = run_process(sys.executable, SCRIPT, "--check", "--nonzeros=600").checked().splitlines()
    assert len(lines) == 10 and all(line.endswith("agrees with cuSPARSE") for line in lines)


def test_the_emulator_gives_no_figures(emulator):
    outcome = run_process(sys.executable, SCRIPT, "--nonzeros=600")
    assert outcome.status == 1 and not outcome.out and "emulated" in outcome.err


def test_a_race_fills_its_row(script):
    card, spmv = script.device(), script.CASES[0]
    matrix = script.matrix_for(spmv, "stencil", 600, card)
    race = script.run_case(spmv, "stencil", matrix, is_timed=True)
    assert race.least_bytes == 12 * matrix.nnz + (4 + 8 + 8) * matrix.shape[0] + 4
    row = script.row(race, script.bandwidth_of(card))
    assert re.fullmatch(r"\| SpMV \| stencil \| 343( \| [\d.]+){5} \| \d+% \(aim 70%\) \|", row)
    assert {line.count("|") for line in [*script.heading(card)][-2:]} == {row.count("|")}


def test_a_wrong_result_is_noticed(script):
    case = script.CASES[0]
    wrong = case._replace(ours=lambda a, x: case.ours(a, x[::-1]))
    with pytest.raises(script.WrongResultError):
        script.run_case(wrong, "stencil", script.matrices.stencil(3), is_timed=False)


@pytest.mark.parametrize("matrix", FULL_SIZES)
@pytest.mark.parametrize("number", range(5), ids=["spmv", "spmm", "sddmm", "spgemm", "attention"])
def test_no_kernel_spills_at_full_size(emulator, script, number, matrix):
    case, (rows, entries, longest) = script.CASES[number], FULL_SIZES[matrix]
    small = script.matrices.stencil(2)
    operands = case.operands(small)
    statistics = [
        Statistics((rows, rows), entries, (longest, longest))
        if hasattr(operand, "nnz")
        else Statistics((rows, *operand.shape[1:]))
        for operand in operands
    ]
    variant = Variant(statistics=tuple(enumerate(statistics)), is_sealed=True)
    source = Source(case.name, case.text(*operands))
    image = compile_source(source, Options(on_device=True, variant=variant)).code.image
    modules = re.findall(rb"\.version \d[^\0]*", image)
    spills = [each for ptx in modules for each in ptxas.spilled_bytes(ptx.decode())]
    assert spills and not [name for name, size in spills if size]
