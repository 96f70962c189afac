"""The benchmark's kernels, as they are planned at its full size, keep all values in registers."""

import os
import sys
from pathlib import Path

import pytest
from gpu import ptxas
from support import ROOT, run_process

# In a process of its own, which has loaded none of them. The operands are tiny, and said to have
# the rows, the entries and the longest row of the stencil, and then of the graph.
SCRIPT = """
import sys
sys.path.insert(0, sys.argv[1])
import matrices, sparse_opt
from gpu_cases import CASES
from sparse_opt.planner.statistics import Statistics
from sparse_opt.runtime import variants

def measure(operand):
    sizes = tuple(rows if size == tiny.shape[0] else size for size in operand.shape)
    is_sparse = hasattr(operand, "encoding")
    return Statistics(sizes, 50_000_000, (longest,) * 2) if is_sparse else Statistics(sizes)

assert variants.measure and variants._is_small
variants.measure, variants._is_small = measure, lambda _: False
(case,) = (case for case in CASES if case.name == sys.argv[2])
for side, rows, longest in (2, 1_860_000, 27), (3, 4_200_000, 160_000):
    tiny = matrices.stencil(side)
    case.ours(*map(sparse_opt.to_device, case.operands(tiny)))
"""


@pytest.mark.parametrize("name", ["SpMV", "SpMM", "SDDMM", "SpGEMM", "attention"])
def test_ptxas_spills_nothing(emulator, name):
    run_process(sys.executable, "-c", SCRIPT, ROOT / "benchmarks", name).checked()
    loaded = {file.read_text() for file in Path(os.environ["CUDA_EMULATOR_MODULES"]).iterdir()}
    spills = [spill for ptx in loaded for spill in ptxas.spilled_bytes(ptx)]
    assert spills and not [spill for spill in spills if spill[1]]


def test_a_spill_is_noticed(cuda):
    names = [f"%x{n}" for n in range(100)]
    loads = (f"ld.volatile.global.f64 {x}, [%p+{8 * n}];" for n, x in enumerate(names))
    stores = (f"st.volatile.global.f64 [%p], {x};" for x in names)
    ptx = f""".version 8.1\n.target sm_75\n.address_size 64
    .entry hoard(.param .u64 p) .maxntid 1024 {{
      .reg .b64 %p; .reg .f64 %x<100>;
      ld.param.u64 %p, [p]; {" ".join([*loads, *stores])}
    }}"""
    assert [size > 0 for _, size in ptxas.spilled_bytes(ptx)] == [True, True]
    with pytest.raises(AssertionError, match="refuses"):
        ptxas.check(ptx.replace("ld.param", "ld.nowhere"))
