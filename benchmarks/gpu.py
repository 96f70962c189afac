"""Races sparse-opt's kernels against cuSPARSE's on a GPU, and checks that their results agree."""

from __future__ import annotations

import argparse
import ctypes
import math
import statistics
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import matrices
import numpy as np
from cuda.bindings import driver as cu
from gpu_cases import CASES, COLUMNS, Call, Case
from matrices import Matrix

import sparse_opt
from sparse_opt.runtime.cuda.devices import Device, device
from sparse_opt.runtime.cuda.driver import checked
from sparse_opt.runtime.cuda.streams import DEFAULT_STREAM, Event
from sparse_opt.runtime.data.on_device import DeviceTensor

_NONZEROS = 50_000_000
_BANDWIDTH_AIM = 0.7
# What the operands, the results and the workspaces of both sides take of the card's memory.
_BYTES_FOR_AN_ENTRY, _BYTES_FOR_A_PRODUCT = 256, 128
_PRODUCTS_FOR_AN_ENTRY = 8
_ROUNDS, _ROUND_SECONDS, _MOST_CALLS = 7, 0.05, 200
_RACE_SECONDS = 5
"""Slow kernels get fewer rounds, so that one of them cannot take the time of all the others."""

MATRICES: dict[str, Callable[[int], Matrix]] = {
    "stencil": lambda nonzeros: matrices.stencil(max(round((nonzeros / 27) ** (1 / 3)), 2)),
    "graph": lambda nonzeros: matrices.rmat(max(round(math.log2(nonzeros / 16)), 2)),
}


class Race(NamedTuple):
    case: Case
    matrix: str
    nonzeros: int
    peer: float
    ours: float
    ours_checking: float
    """With operands whose indices each call checks, as it does CuPy's and PyTorch's."""
    least_bytes: int
    """Those of the operands and the result."""


class WrongResultError(Exception):
    pass


def seconds_of(call: Call, count: int) -> float:
    """For each of `count` calls in a row, by the card's clock. Waits for Python count too."""
    start, end = Event(device(), is_timed=True), Event(device(), is_timed=True)
    start.record(DEFAULT_STREAM)
    for _ in range(count):
        call()
    end.record(DEFAULT_STREAM)
    return end.seconds_since(start) / count


def race(calls: Sequence[Call], rounds: int = _ROUNDS) -> list[float]:
    """The median seconds of each. They take turns, so that the card's mood hits all alike."""
    warm = [min(seconds_of(call, 1), seconds_of(call, 1)) for call in calls]
    counts = [min(math.ceil(_ROUND_SECONDS / max(time, 1e-9)), _MOST_CALLS) for time in warm]
    rounds = max(min(rounds, int(_RACE_SECONDS / max(sum(warm), 1e-9))), 1)
    times = [[*map(seconds_of, calls, counts)] for _ in range(rounds)]
    return [*map(statistics.median, zip(*times, strict=True))]


def fastest(calls: list[Call]) -> Call:
    times = race(calls, rounds=3)
    return calls[times.index(min(times))]


def agree(first: Any, second: Any) -> bool:
    if first.shape != second.shape:
        return False
    if isinstance(first, np.ndarray):
        return np.allclose(first, second, rtol=1e-9, atol=0) and bool(first.any())
    have_one_pattern = np.array_equal(first.indptr, second.indptr) and np.array_equal(
        first.indices, second.indices
    )
    return have_one_pattern and agree(first.data, second.data)


def _unsealed(operand: Any) -> Any:
    if isinstance(operand, DeviceTensor):
        return DeviceTensor(operand.shape, operand.encoding, operand.arrays, is_sealed=False)
    return operand


def _bytes(value: Any) -> int:
    return sum(array.nbytes for array in getattr(value, "arrays", [value]))


def run_case(case: Case, name: str, matrix: Matrix, *, is_timed: bool) -> Race | None:
    operands = [*map(sparse_opt.to_device, case.operands(matrix))]
    peer = case.peer(fastest if is_timed else lambda calls: calls[-1], *operands)
    ours = partial(case.ours, *operands), partial(case.ours, *map(_unsealed, operands))
    expected = peer().get()
    if not all(agree(call().get(), expected) for call in ours):
        raise WrongResultError("our result and cuSPARSE's differ")
    if not is_timed:
        return None
    least_bytes = sum(map(_bytes, (*operands, peer())))
    return Race(case, name, matrix.nnz, *race([peer, *ours]), least_bytes)


def matrix_for(case: Case, name: str, nonzeros: int, card: Device) -> Matrix:
    """A product of two has far more terms than they have entries, so it takes a smaller one."""
    make, nonzeros = MATRICES[name], min(nonzeros, card.memory // _BYTES_FOR_AN_ENTRY)
    if case.name != "SpGEMM":
        return make(nonzeros)
    most = min(_PRODUCTS_FOR_AN_ENTRY * nonzeros, card.memory // _BYTES_FOR_A_PRODUCT)
    size = 64
    while (larger := make(2 * size)).nnz <= nonzeros:
        if np.diff(larger.indptr)[larger.indices].sum(dtype=np.int64) > most:
            break
        size *= 2
    return make(size)


def bandwidth_of(card: Device) -> float:
    """Bytes a second, at two transfers a cycle."""
    kilohertz = card.attribute(cu.CUdevice_attribute.CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE)
    bits = card.attribute(cu.CUdevice_attribute.CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH)
    return 2 * 1000 * kilohertz * bits / 8


def heading(card: Device) -> Iterator[str]:
    yield f"{card}; f64, CSR with 32-bit indices, {COLUMNS} dense columns"
    yield "A ratio is cuSPARSE's time over ours. 'Checking' checks the indices in each call."
    yield ""
    yield "| Kernel | Matrix | Nonzeros | cuSPARSE ms | Our ms | Ratio | Aim | Checking | Of peak |"
    yield "|---|---|---|---|---|---|---|---|---|"


def row(result: Race, bandwidth: float) -> str:
    case, matrix, nonzeros, peer, ours, checking, least_bytes = result
    share = ""
    if case.name == "SpMV" and bandwidth:
        share = f"{least_bytes / ours / bandwidth:.0%} (aim {_BANDWIDTH_AIM:.0%})"
    times = f"{1000 * peer:.3f} | {1000 * ours:.3f}"
    ratios = f"{peer / ours:.2f} | {case.aim:.1f} | {peer / checking:.2f}"
    return f"| {case.name} | {matrix} | {nonzeros:,} | {times} | {ratios} | {share} |"


def _is_emulated() -> bool:
    return hasattr(ctypes.CDLL("libcuda.so.1"), "emulator_reset")


def _keep_all_memory(card: Device) -> None:
    """Else a race with large workspaces would time how the driver maps them."""
    threshold = cu.CUmemPool_attribute.CU_MEMPOOL_ATTR_RELEASE_THRESHOLD
    checked(cu.cuMemPoolSetAttribute, card.pool, threshold, cu.cuuint64_t(card.memory))


def _arguments() -> argparse.Namespace:
    names = [case.name.lower() for case in CASES]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kernels", nargs="*", help=f"some of {', '.join(names)}; by default all")
    parser.add_argument("--nonzeros", type=int, default=_NONZEROS, help="about, if they fit")
    parser.add_argument("--check", action="store_true", help="compare results, and time nothing")
    arguments = parser.parse_args()
    for unknown in {*arguments.kernels} - {*names}:
        parser.error(f"there is no kernel '{unknown}'")
    if arguments.nonzeros < 1:
        parser.error("--nonzeros must be positive")
    arguments.cases = [c for c in CASES if c.name.lower() in (arguments.kernels or names)]
    return arguments


def main() -> int:
    arguments, card = _arguments(), device()
    if _is_emulated() and not arguments.check:
        sys.exit("this GPU is emulated, so its times would mean nothing; try --check")
    failures = 0
    with card:
        if not arguments.check:
            _keep_all_memory(card)
            print(*heading(card), sep="\n")
        for name in MATRICES:
            for case in arguments.cases:
                try:
                    matrix = matrix_for(case, name, arguments.nonzeros, card)
                    result = run_case(case, name, matrix, is_timed=not arguments.check)
                except (WrongResultError, MemoryError, sparse_opt.SparseOptError) as problem:
                    print(f"| {case.name} | {name} | failed: {problem} |", flush=True)
                    failures += 1
                    continue
                passed = f"{case.name} on the {name} agrees with cuSPARSE"
                print(row(result, bandwidth_of(card)) if result else passed, flush=True)
    return min(failures, 1)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except sparse_opt.SparseOptError as problem:
        sys.exit(str(problem))
