"""--sparse-fuse-launches on random sequences of loops. The interpreter finds any race it makes."""

import os
import random

import numpy as np
import pytest

import sparse_opt
from sparse_opt.dialects import scf
from sparse_opt.interpreter import interpret

SEEDS = range(int(os.environ.get("SPARSE_OPT_SEEDS", "80")))
ROWS, WIDTH, POSITIONS = 4, 3, [0, 2, 2, 6, 7]
VECTOR, MATRIX = "memref<?xi64>", "memref<?x?xi64>"
TYPES = {"r": VECTOR, "e": VECTOR, "m": MATRIX}
"""By the first letter of a buffer: it has an element for each row, entry, or row and column."""
NAMES = [f"%{kind}{number}" for kind in TYPES for number in range(2)]
HEAD = f"""
func.func @main(%pos: memref<?xindex>, %crd: memref<?xindex>, %n: index, %w: index, %nnz: index)
    -> ({", ".join(TYPES[name[1]] for name in NAMES)}) {{
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0 : i64
"""
ROW_START = """
  %next = arith.addi %i, %c1 : index
  %other = arith.remui %next, %n : index
  %first = memref.load %pos[%i] : memref<?xindex>
  %end = memref.load %pos[%next] : memref<?xindex>
  %far = memref.load %pos[%other] : memref<?xindex>
"""


class Writer:
    def __init__(self, seed):
        self.rng, self.count = random.Random(seed), 0
        self.written = []

    def term(self, target, places):
        """Defines %t from two elements of other buffers than the target."""
        readable = [(name, at) for name in NAMES for at in places[name[1]] if name != target]
        latest = [(name, at) for name, at in readable if name in self.written[-1:]]
        chosen = self.rng.choice(latest or readable), self.rng.choice(readable)
        self.written.append(target)
        loads = [
            f"%{x} = memref.load {name}[{at}] : {TYPES[name[1]]}"
            for x, (name, at) in zip("ab", chosen, strict=True)
        ]
        self.count += 1
        odd = f"%odd = arith.constant {2 * self.count + 1} : i64"
        return [*loads, odd, "%s = arith.muli %a, %odd : i64", "%t = arith.addi %s, %b : i64"]

    def update(self, target, at):
        type = TYPES[target[1]]
        if self.rng.random() < 0.2:
            return [f"%old = memref.atomic_rmw addi %t, {target}[{at}] : (i64, {type}) -> i64"]
        store = f"memref.store %t, {target}[{at}] : {type}"
        if self.rng.random() < 0.15:
            return ["%is = arith.cmpi ult, %a, %b : i64", f"scf.if %is {{ {store} }}"]
        return [store]

    def launch(self):
        rng, number = self.rng, self.rng.randrange(2)
        own = {"r": ["%i"] * 6 + ["%other"], "m": ["%i, %c1"] * 3 + ["%other, %c0"], "e": []}
        entry = {"r": [*own["r"], "%j"], "m": [*own["m"], "%j, %c0"], "e": ["%p"] * 12 + ["%far"]}
        column = {**own, "m": ["%i, %l"] * 6 + own["m"]}
        entries = "scf.parallel (%p) = (%first) to (%end) step (%c1)"
        at_entry = "%j = memref.load %crd[%p] : memref<?xindex>"
        head, group = "scf.parallel (%i) = (%c0) to (%n) step (%c1)", rng.choice([4] * 9 + [1])
        match rng.choice(["rows", "entries", "entries", "sum", "scatter", "columns", "elements"]):
            case "rows":
                body, group = [*self.term(f"%r{number}", own), *self.update(f"%r{number}", "%i")], 1
            case "entries":
                inside = [*self.term(f"%e{number}", entry), *self.update(f"%e{number}", "%p")]
                body = [entries + " {", at_entry, *inside, "}"]
            case "scatter":
                add = f"%old = memref.atomic_rmw addi %t, %r{number}[%j] : (i64, {VECTOR}) -> i64"
                body = [entries + " {", at_entry, *self.term(f"%r{number}", entry), add, "}"]
            case "sum":
                body = [
                    f"%total = {entries} init (%zero) -> i64 {{",
                    at_entry,
                    *self.term(f"%r{number}", entry),
                    "scf.reduce(%t : i64) { ^bb0(%x: i64, %y: i64):",
                    "%z = arith.addi %x, %y : i64  scf.reduce.return %z : i64 } }",
                    f"memref.store %total, %r{number}[%i] : {VECTOR}",
                ]
            case kind:
                body = [*self.term(f"%m{number}", column), *self.update(f"%m{number}", "%i, %l")]
                if kind == "columns":
                    body = ["scf.parallel (%l) = (%c0) to (%w) step (%c1) {", *body, "}"]
                else:
                    head, group = (
                        "scf.parallel (%i, %l) = (%c0, %c0) to (%n, %w) step (%c1, %c1)",
                        1,
                    )
        return [head + " {", ROW_START, *body, f"}} {{sparse_opt.group = {group}}}"]

    def between(self):
        kind = self.rng.choice([*TYPES])
        source, target = self.rng.sample([f"%{kind}0", f"%{kind}1"], 2)
        return [f"memref.copy {source}, {target} : {TYPES[kind]} to {TYPES[kind]}"]

    def function(self):
        lines = [HEAD]
        for value, name in enumerate(NAMES, 1):
            sizes, type = {"r": "%n", "e": "%nnz", "m": "%n, %w"}[name[1]], TYPES[name[1]]
            lines += [
                f"{name} = memref.alloc({sizes}) : {type}",
                f"{name}_start = arith.constant {value} : i64",
                f"linalg.fill ins({name}_start : i64) outs({name} : {type})",
            ]
        for _ in range(8):
            lines += self.between() if self.rng.random() < 0.1 else self.launch()
        types = ", ".join(TYPES[name[1]] for name in NAMES)
        return "\n".join([*lines, f"return {', '.join(NAMES)} : {types}", "}"])


def results(module):
    columns = np.array([1, 3, 0, 1, 2, 3, 2])
    return interpret(module, "main", [np.array(POSITIONS), columns, ROWS, WIDTH, 7]).results


def launches(module):
    return sum(not loop.enclosing(scf.ParallelOp) for loop in module.find_all(scf.ParallelOp))


def before_and_after(seed):
    text = Writer(seed).function()
    fused = sparse_opt.parse(text)
    sparse_opt.run_pipeline(fused, "sparse-fuse-launches")
    return sparse_opt.parse(text), fused


@pytest.mark.parametrize("seed", SEEDS)
def test_fusion_keeps_the_results(seed):
    plain, fused = before_and_after(seed)
    print(plain, fused)
    for found, expected in zip(results(fused), results(plain), strict=True):
        np.testing.assert_array_equal(found, expected)


def test_some_of_those_loops_are_fused_and_some_are_not():
    counts = [[*map(launches, before_and_after(seed))] for seed in range(10)]
    before, after = np.sum(counts, axis=0)
    assert 2 * len(counts) < after < before - len(counts)
