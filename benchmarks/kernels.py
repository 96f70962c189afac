"""Races sparse-opt's kernels against their peers, and checks every result against SciPy's."""

from __future__ import annotations

import argparse
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import chains
import chart
import latency
import matrices
import report
import scaling
from cases import CASES, Case
from peers import OURS, PEERS
from racing import Contender, Stopwatch, UnavailableError, is_right
from report import Race
from threadpoolctl import threadpool_limits

_PAGE = Path(__file__).resolve().parent.parent / "docs" / "performance.md"
_CHART = _PAGE.parent / "images" / "performance.svg"
_NAMES = [*(case.name for case in CASES), "formats", "chains", "calls"]


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("what", nargs="*", help=f"more matrices, as .mtx files, and any of: {', '.join(_NAMES)}")
    add("--peers", default=",".join(report.RIVALS), help="the rivals (default: %(default)s)")
    add("--threads", type=int, choices=(1, 2), default=2, help="the most threads to try")
    add("--seconds", type=float, default=2, help="for each kernel and matrix (default: 2)")
    add("--cpu-time", action="store_true", help="for a busy machine; implies --threads=1")
    add("--write-docs", action="store_true", help="run tool.py too, and update the docs")
    arguments = parser.parse_args()
    arguments.files = [Path(word) for word in arguments.what if word not in _NAMES]
    arguments.names = [word for word in arguments.what if word in _NAMES] or _NAMES
    arguments.peers = [OURS, *filter(None, arguments.peers.split(","))]
    for path in arguments.files:
        if not path.is_file():
            parser.error(f"{path} is neither a file nor one of {', '.join(_NAMES)}")
    for name in arguments.peers:
        if name not in PEERS:
            parser.error(f"there is no peer {name}; choose from {', '.join(report.RIVALS)}")
    if arguments.write_docs and (arguments.names != _NAMES or arguments.cpu_time):
        parser.error("--write-docs needs a whole run, by the wall clock")
    return arguments


class Benchmark:
    def __init__(self, stopwatch: Stopwatch, peers: Sequence[str], most_threads: int) -> None:
        self._stopwatch = stopwatch
        self._entrants = [(name, n) for name in peers for n in range(1, most_threads + 1)]
        self._skipped: dict[tuple[str, str], dict[str, None]] = {}
        """For a peer and a reason, the kernels."""

    def run(self, case: Case, files: Sequence[Path]) -> Iterator[Race]:
        standard = {"stencil": matrices.stencil(), "graph": matrices.rmat(case.graph_scale)}
        named = [*standard.items(), *((path.name, matrices.from_file(path)) for path in files)]
        for name, matrix in named:
            print(f"{case.title} on {name}, {matrix.nnz:,} nonzeros", file=sys.stderr)
            contenders = list(self._contenders(case, case.operands(matrix)))
            entrants = [(contender.name, contender.threads) for contender in contenders]
            seconds = dict(zip(entrants, self._stopwatch.race(contenders), strict=True))
            variants = dict(zip(entrants, (c.variant for c in contenders), strict=True))
            yield Race(case, name, name in standard, seconds, variants)

    def _contenders(self, case: Case, operands: Sequence[Any]) -> Iterator[Contender]:
        expected = case.scipy(*operands)
        for name, threads in self._entrants:
            try:
                variants = list(PEERS[name](case, operands, threads))
                right = [variant for variant in variants if is_right(variant, expected)]
                if variants and not right:
                    if name == OURS:
                        sys.exit(f"{case.title} on {threads} threads differs from SciPy's result")
                    raise UnavailableError(f"its result on {threads} thread(s) is wrong")
            except UnavailableError as reason:
                self._skipped.setdefault((name, str(reason)), {})[case.name] = None
                continue
            yield from [self._stopwatch.fastest(right)] if len(right) > 1 else right

    def notes(self) -> str:
        return "\n".join(
            f"- {peer} is left out of {', '.join(kernels)}: {reason}."
            for (peer, reason), kernels in self._skipped.items()
        )


def _tool_tables() -> str:
    command = [sys.executable, Path(__file__).with_name("tool.py")]
    return subprocess.check_output(command, text=True).strip()


def main() -> None:
    arguments = _parse_arguments()
    clock = time.process_time if arguments.cpu_time else time.perf_counter
    threads = 1 if arguments.cpu_time else arguments.threads
    benchmark = Benchmark(Stopwatch(arguments.seconds, clock), arguments.peers, threads)
    cases = [case for case in CASES if case.name in arguments.names]
    races = [race for case in cases for race in benchmark.run(case, arguments.files)]
    sections = {"hardware": report.hardware()}
    if races:
        sections["times"] = f"{report.times(races)}\n\n{benchmark.notes()}".strip()
        sections["one thread"] = report.one_thread(races)
    if races and threads > 1:
        sections["two threads"] = report.two_threads(races)
    if "formats" in arguments.names and threads > 1:
        measured = scaling.measure(Stopwatch(arguments.seconds / 4, clock))
        sections["formats"] = report.formats(list(measured))
    if "chains" in arguments.names:
        with threadpool_limits(1, "blas"):
            timings = list(chains.measure(Stopwatch(arguments.seconds / 8, clock)))
        sections["chains"] = report.chains(timings)
    if "calls" in arguments.names:
        sections["calls"] = report.latencies(latency.measure(clock))
    print("", *sections.values(), sep="\n\n", flush=True)
    if arguments.write_docs:
        sections["tool"] = _tool_tables()
        print("", sections["tool"], sep="\n")
        report.write_sections(_PAGE, sections)
        _CHART.write_text(chart.svg(races))


if __name__ == "__main__":
    main()
