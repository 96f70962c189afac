"""Times whole runs of sparse-opt beside mlir-opt and xdsl-opt, and how each pass scales.

    python benchmarks/tool.py [--runs N] [--cpu-time] [--sparse-opt PROGRAM] [--only TABLE]

Unless a program is given, it installs the checkout's wheel in a scratch environment, and xdsl too
if it can. The contenders take turns, and each figure is a ratio of medians.
"""

from __future__ import annotations

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import tool_inputs as inputs

ROOT = Path(__file__).resolve().parents[1]
SPARSIFY = ("--sparse-reinterpret-map", "--sparsification", "--cse", "--canonicalize")


class Workload(NamedTuple):
    name: str
    text: Callable[[], str]
    flags: Sequence[str] = ()
    made_by: Sequence[str] = ()
    """Passes that turn the text into the input, before any timing."""
    suits_xdsl: bool = False


WORKLOADS = (
    Workload("a 30-line file", lambda: inputs.constants(28), suits_xdsl=True),
    Workload("a sparse kernel, no pass", lambda: inputs.kernels(2)),
    Workload("50,000 ops in loops", lambda: inputs.loops(50_000), suits_xdsl=True),
    Workload("50,000 ops, half of them distinct constants", lambda: inputs.constants(50_000)),
    Workload(
        "50,000 ops of sparsified and bufferized kernels",
        lambda: inputs.kernels(900),
        made_by=["--sparsification-and-bufferization"],
    ),
    Workload("sparsifying 500 different kernels", lambda: inputs.kernels(500), SPARSIFY),
    Workload("sparsifying 500 copies of SpMV", lambda: inputs.spmv_copies(500), SPARSIFY),
)

LOWERING = (
    "--sparse-legalize",
    "--pre-sparsification-rewrite",
    "--sparse-reinterpret-map",
    "--sparsification",
    "--cse",
    "--canonicalize",
    "--stage-sparse-ops",
    "--lower-sparse-ops-to-foreach",
    "--lower-sparse-foreach-to-scf",
    "--loop-invariant-code-motion",
    "--sparse-tensor-codegen",
    "--sparse-buffer-rewrite",
    "--sparse-storage-specifier-to-llvm",
)
CLEAN_UP = ("--cse", "--loop-invariant-code-motion", "--canonicalize", "--convert-to-llvm")

SCALED: Sequence[tuple[Callable[[int], str], int, Sequence[str]]] = (
    (inputs.kernels, 50, LOWERING),
    (inputs.kernels, 20, ["--sparsifier"]),
    (inputs.kernel_chain, 30, LOWERING),
    (inputs.kernel_chain, 20, ["--sparsifier"]),
    (inputs.dense_chain, 300, ["--linalg-fuse-elementwise-ops"]),
    (inputs.loops, 2000, CLEAN_UP),
    (inputs.constants, 2000, CLEAN_UP),
    (inputs.branches, 500, CLEAN_UP),
    (inputs.blocks, 300, CLEAN_UP),
    (inputs.operands, 200, ["--cse", "--canonicalize"]),
    (inputs.calls, 200, ["--inline", "--symbol-dce"]),
)
"""An input, its smaller size, and passes to run one after the other."""


class Cost(NamedTuple):
    seconds: float
    megabytes: float


class Bench(NamedTuple):
    scratch: Path
    runs: int
    cpu_time: bool

    def measure(self, command: Sequence[str | Path]) -> Cost:
        start = time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
            _, status, usage = os.wait4(process.pid, 0)
        elapsed = time.perf_counter() - start
        if status:
            sys.exit(f"failed: {' '.join(map(str, command))}")
        megabytes = usage.ru_maxrss / (1 << (20 if sys.platform == "darwin" else 10))
        return Cost(usage.ru_utime + usage.ru_stime if self.cpu_time else elapsed, megabytes)

    def medians(self, commands: Sequence[Sequence[str | Path]], runs: int) -> list[Cost]:
        rounds = [[self.measure(command) for command in commands] for _ in range(runs)]
        return [
            Cost(*map(statistics.median, zip(*costs, strict=True)))
            for costs in zip(*rounds, strict=True)
        ]

    def file(self, name: str, text: str) -> Path:
        path = self.scratch / f"{name}.mlir"
        path.write_text(text)
        return path


def install(scratch: Path) -> tuple[str, str | None]:
    """The paths of sparse-opt and, if it installs, of xdsl-opt."""
    programs = scratch / "venv" / "bin"
    pip = [str(programs / "python"), "-m", "pip", "--quiet", "--disable-pip-version-check"]
    subprocess.run([sys.executable, "-m", "venv", programs.parent], check=True)
    subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", scratch, ROOT], check=True)
    subprocess.run([*pip, "install", *scratch.glob("*.whl")], check=True)
    has_xdsl = subprocess.run([*pip, "install", "xdsl"], check=False).returncode == 0
    os.environ.pop("PYTHONPATH", None)
    return str(programs / "sparse-opt"), str(programs / "xdsl-opt") if has_xdsl else None


def compare(bench: Bench, work: Workload, ours: str, mlir: str, xdsl: str | None) -> str:
    path = bench.file("input", work.text())
    if work.made_by:
        subprocess.run([ours, path, *work.made_by, "-o", path], check=True)
    commands = [[ours, path, *work.flags], [mlir, "--mlir-disable-threading", path, *work.flags]]
    # This run also warms the caches. Passes differ on purpose where mlir-opt's are wrong.
    printed = [subprocess.run(c, capture_output=True, check=True).stdout for c in commands]
    if not work.flags and printed[0] != printed[1]:
        sys.exit(f"sparse-opt and mlir-opt print {work.name} differently")
    is_small = path.stat().st_size < 10_000
    we, they = bench.medians(commands, bench.runs * (5 if is_small else 1))
    other = ""
    if xdsl and work.suits_xdsl:
        (cost,) = bench.medians([[xdsl, path]], bench.runs if is_small else 1)
        other = f"{cost.seconds / they.seconds:.1f}"
    times = f"{we.seconds:.3f} s | {they.seconds:.3f} s | {we.seconds / they.seconds:.1f}"
    return f"| {work.name} | {times} | {we.megabytes / they.megabytes:.2f} | {other} |"


def scaling(
    bench: Bench, ours: str, make: Callable[[int], str], size: int, flags: Sequence[str]
) -> str:
    """Each pass runs alone, in a whole process, on what the one before it printed."""
    paths = [bench.file("small", make(size)), bench.file("large", make(10 * size))]
    growth = {}
    for flag in flags:
        commands = [[ours, path, flag, "-o", f"{path}.next"] for path in paths]
        small, large = bench.medians(commands, max(1, bench.runs // 2))
        for path in paths:
            os.replace(f"{path}.next", path)
        growth[large.seconds / small.seconds] = f"`{flag}` | {large.seconds:.2f} s"
    worst = max(growth)
    return f"| {make.__name__}({10 * size}) | {len(flags)} | {growth[worst]} | {worst:.1f} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=5, help="how often to time each command")
    parser.add_argument("--cpu-time", action="store_true", help="for a machine that is not idle")
    parser.add_argument("--sparse-opt", metavar="PROGRAM", help="time this, and install nothing")
    parser.add_argument("--only", choices=("comparison", "scaling"), help="print one table")
    options = parser.parse_args()
    mlir = shutil.which("mlir-opt-22") or shutil.which("mlir-opt")
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder), options.runs, options.cpu_time)
        given = options.sparse_opt
        ours, xdsl = (given, shutil.which("xdsl-opt")) if given else install(bench.scratch)
        if mlir is None:
            print("mlir-opt is not installed, so there is nothing to compare with.")
        elif options.only != "scaling":
            print("| Work | sparse-opt | mlir-opt | Time ratio | Memory ratio | xdsl-opt's ratio |")
            print("|---|---|---|---|---|---|")
            for work in WORKLOADS:
                print(compare(bench, work, ours, mlir, xdsl), flush=True)
        if options.only != "comparison":
            print("\n| Input | Passes | The steepest | Time | Over that for a tenth of the input |")
            print("|---|---|---|---|---|")
            for make, size, flags in SCALED:
                print(scaling(bench, ours, make, size, flags), flush=True)


if __name__ == "__main__":
    main()
