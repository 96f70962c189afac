"""On random programs, the passes that work on any dialect print what mlir-opt prints."""

import itertools
import random

import pytest
from support import assert_same_as_llvm

ARITHMETIC = ["addi", "muli", "subi", "maxsi", "divui"]

# Peeling differs on purpose for other loops, whose bounds may be in the wrong order.
IN_ORDER = '{"Emitted from" = "linalg.generic"}'


class Program:
    """Functions of index arithmetic, buffer accesses, loops, branches and calls."""

    def __init__(self, seed):
        self.rng = random.Random(seed)
        self.names = (f"%v{number}" for number in itertools.count())
        self.callees = ["@external"]

    def pick(self, values):
        return self.rng.choice(values[-4:] if self.rng.random() < 0.5 else values)

    def statements(self, values, depth):
        """Some lines. What they define is added to `values`."""
        count = self.rng.randint(1, 6)
        return "\n".join(self.statement(values, depth) for _ in range(count))

    def statement(self, values, depth):
        rng, a, b, name = self.rng, self.pick(values), self.pick(values), next(self.names)
        kinds = ["constant"] * 3 + ["arithmetic"] * 5 + ["load", "load", "store", "call"]
        match rng.choice(kinds + ["for", "if"] * depth):
            case "constant":
                text = f"arith.constant {rng.choice([5, 7, 11, 13])} : index"
            case "arithmetic":
                text = f"arith.{rng.choice(ARITHMETIC)} {a}, {b} : index"
            case "load":
                text = f"affine.load %buffer[{rng.randrange(2)}] : memref<2xindex>"
            case "store":
                return f"affine.store {a}, %buffer[0] : memref<2xindex>"
            case "call":
                signature = "(index, index, i1, memref<2xindex>) -> index"
                text = (
                    f"func.call {rng.choice(self.callees)}({a}, {b}, %flag, %buffer) : {signature}"
                )
            case "for":
                i, carried = next(self.names), next(self.names)
                body = self.region([*values, i, carried], depth)
                bounds = f"{i} = %x to %y step {rng.choice(['%one', '%four'])}"
                text = f"scf.for {bounds} iter_args({carried} = {a}) -> index {body} {IN_ORDER}"
            case "if":
                then, otherwise = (self.region(values.copy(), depth) for _ in range(2))
                text = f"scf.if %flag -> index {then} else {otherwise}"
        values.append(name)
        return f"{name} = {text}"

    def region(self, values, depth):
        body = self.statements(values, depth - 1)
        return f"{{\n{body}\nscf.yield {self.pick(values)} : index\n}}"

    def blocks(self, values):
        """The end of the entry block, and more blocks that branch to each other."""
        count = self.rng.randint(2, 4)

        def target(visible):
            return f"^b{self.rng.randrange(count)}({self.pick(visible)} : index)"

        lines = [f"cf.cond_br %flag, {target(values)}, {target(values)}"]
        for number in range(count):
            visible = [*values, next(self.names)]
            lines.append(f"^b{number}({visible[-1]}: index):")
            if self.rng.random() < 0.7:
                lines.append(self.statement(visible, 0))
            lines.append(f"{(flag := next(self.names))} = func.call @coin() : () -> i1")
            ends = [f"cf.cond_br {flag}, {target(visible)}, {target(visible)}"]
            ends += [f"return {self.pick(visible)} : index", f"cf.br {target(visible)}"]
            lines.append(self.rng.choice(ends))
        return "\n".join(lines)

    def function(self, name, visibility):
        values = ["%x", "%y"]
        body = self.statements(values, 2)
        branches = self.rng.random() < 0.3
        end = self.blocks(values) if branches else f"return {self.pick(values)} : index"
        self.callees += [name] * 2
        return f"""
func.func {visibility} {name}(%x: index, %y: index, %flag: i1, %buffer: memref<2xindex>) -> index {{
%one = arith.constant 1 : index
%four = arith.constant 4 : index
{body}
{end}
}}"""


def program(seed):
    written = Program(seed)
    return f"""
func.func private @coin() -> i1
func.func private @external(index, index, i1, memref<2xindex>) -> index
{written.function("@helper", "private")}
{written.function("@main", "")}
"""


@pytest.mark.parametrize(
    "flags",
    [
        ["--cse"],
        ["--loop-invariant-code-motion", "--symbol-dce"],
        ["--canonicalize"],
        ["--canonicalize=top-down=false region-simplify=aggressive"],
        ["--inline"],
        ["--scf-for-loop-peeling"],
    ],
    ids=" ".join,
)
def test_random_programs(flags):
    assert_same_as_llvm("\n// -----\n".join(map(program, range(20))), *flags)
