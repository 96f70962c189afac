"""The results of the kernel benchmark, as Markdown tables."""

from __future__ import annotations

import os
import platform
import re
from collections.abc import Iterable, Sequence
from importlib import metadata
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

from cases import Case
from chains import BEST, BY_HAND, PYDATA, WRITTEN, Timing
from latency import Latency
from peers import OURS, PEERS
from scaling import FORMATS, Scaling

RIVALS = [name for name in PEERS if name != OURS]
_PACKAGES = ("llvmlite", "numpy", "scipy", "suitesparse-graphblas", "mkl", "sparse")

Entrant = tuple[str, int]
"""A peer and its number of threads."""


class Race(NamedTuple):
    case: Case
    matrix: str
    is_standard: bool
    """Whether it counts towards the ratios."""
    seconds: dict[Entrant, float]
    variants: dict[Entrant, str]


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    cells = [header, *rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in cells)


def cases_of(races: Sequence[Race]) -> list[Case]:
    return list({race.case.name: race.case for race in races if race.is_standard}.values())


def speedup(races: Sequence[Race], case: Case, rival: Entrant, threads: int) -> float | None:
    """Over the standard matrices. A rival without threads is taken as it is."""
    ratios = []
    for race in races:
        if race.case is case and race.is_standard:
            theirs = race.seconds.get(rival) or race.seconds.get((rival[0], 1))
            if theirs is None or (OURS, threads) not in race.seconds:
                return None
            ratios.append(theirs / race.seconds[OURS, threads])
    return geometric_mean(ratios)


def _spelled(ratio: float | None) -> str:
    return "-" if ratio is None else f"{ratio:.2f}"


def one_thread(races: Sequence[Race]) -> str:
    rows = [
        [case.title, *(_spelled(speedup(races, case, (name, 1), 1)) for name in RIVALS)]
        for case in cases_of(races)
    ]
    return table(["Times faster on one thread", *RIVALS], rows)


def two_threads(races: Sequence[Race]) -> str:
    rivals = [(OURS, 1), *((name, 2) for name in RIVALS)]
    rows = [
        [case.title, *(_spelled(speedup(races, case, rival, 2)) for rival in rivals)]
        for case in cases_of(races)
    ]
    return table(["Times faster on two threads", "One thread", *RIVALS], rows)


def formats(measured: Sequence[Scaling]) -> str:
    def cell(work: str, format: str) -> str:
        pairs = [each.seconds for each in measured if (each.work, each.format) == (work, format)]
        one, two = map(geometric_mean, zip(*pairs, strict=True))
        return f"{one / two:.2f} ({two * 1e3:.3g} ms)"

    works = dict.fromkeys(each.work for each in measured)
    rows = [[work, *(cell(work, format) for format in FORMATS)] for work in works]
    return table(["Two threads against one", *FORMATS], rows)


def chains(timings: Sequence[Timing]) -> str:
    rivals = WRITTEN, BY_HAND, PYDATA

    def ratios(seconds: dict[str, float]) -> list[float | None]:
        faster = (seconds[name] / seconds[OURS] if name in seconds else None for name in rivals)
        return [*faster, seconds[OURS] / seconds[BEST]]

    rows = [
        [
            t.chain,
            t.matrix,
            f"{t.seconds[OURS] * 1e3:.3g}",
            *map(_spelled, ratios(t.seconds)),
            str(t.plans),
        ]
        for t in timings
    ]
    columns = zip(*(ratios(t.seconds) for t in timings), strict=True)
    means = (None if None in column else geometric_mean(column) for column in columns)
    rows.append(["Geometric mean", "", "", *map(_spelled, means), ""])
    return table(["Chain", "Matrix", "ms", *rivals, "Over the best plan", "Plans"], rows)


def times(races: Sequence[Race]) -> str:
    def cell(race: Race, name: str) -> str:
        parts = [
            f"{seconds * 1e3:.3g} {race.variants[entrant]}".strip()
            for entrant, seconds in race.seconds.items()
            if entrant[0] == name
        ]
        return " / ".join(parts) or "-"

    rows = [[r.case.title, r.matrix, *(cell(r, name) for name in PEERS)] for r in races]
    return table(["Milliseconds, one thread / two", "Matrix", *PEERS], rows)


def latencies(measured: Sequence[Latency]) -> str:
    def spelled(seconds: float) -> str:
        return f"{seconds * 1e6:.3g} µs" if seconds < 1e-3 else f"{seconds * 1e3:.0f} ms"

    return table(["Call", "Time"], [[title, spelled(seconds)] for title, seconds in measured])


def hardware() -> str:
    processor, cpuinfo = platform.processor(), Path("/proc/cpuinfo")
    if cpuinfo.exists() and (model := re.search(r"model name\s*: (.*)", cpuinfo.read_text())):
        processor = model[1]
    installed = {found.name.lower().replace("_", "-"): found for found in metadata.distributions()}
    versions = [f"{name} {installed[name].version}" for name in _PACKAGES if name in installed]
    software = ", ".join([f"Python {platform.python_version()}", *versions])
    return f"Measured on {processor}, {os.cpu_count()} cores, {platform.system()}; {software}."


def write_sections(page: Path, sections: dict[str, str]) -> None:
    """Replaces what stands between `<!-- NAME -->` and `<!-- end -->`."""
    text = page.read_text()
    for name, content in sections.items():
        before, marker, rest = text.partition(f"<!-- {name} -->\n")
        text = before + marker + content + "\n" + rest[rest.index("<!-- end -->") :]
    page.write_text(text)
