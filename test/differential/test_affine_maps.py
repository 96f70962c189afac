"""Random affine maps are read, printed and simplified as mlir-opt does it."""

import random

import pytest
from support import assert_same_as_llvm


def expression(rng, depth, dims, symbols, *, semi_affine=False):
    def nested(names=dims):
        return expression(rng, depth - 1, names, symbols, semi_affine=semi_affine)

    if depth == 0 or rng.random() < 0.15:
        return rng.choice([*dims, *dims, *symbols, str(rng.randint(-4, 9))])
    operator = rng.choice(["+", "+", "+", "-", "-", "*", "*", "floordiv", "ceildiv", "mod"])
    if operator in "+-":
        return f"({nested()} {operator} {nested()})"
    if semi_affine and rng.random() < 0.4:
        return f"({nested()} {operator} {rng.choice(symbols)})"
    factor = rng.choice([1, 2, 2, 3, 4, 4, 8] + [-1, -2, -4] * (operator == "*"))
    return f"({nested()} {operator} {factor})"


def affine_map(rng, results=1, depth=3, *, semi_affine=False):
    parts = [
        expression(rng, depth, ["d0", "d1"], ["s0", "s1"], semi_affine=semi_affine)
        for _ in range(results)
    ]
    return f"affine_map<(d0, d1)[s0, s1] -> ({', '.join(parts)})>"


def map_as_attribute(seed):
    written = affine_map(random.Random(seed), depth=4, semi_affine=seed % 2)
    return f"func.func private @f{seed}() attributes {{map = {written}}}\n"


def chain_of_ops(seed):
    """Applications, minima and maxima of loop indices, symbols, constants and each other."""
    rng = random.Random(seed)
    values, lines = ["%i", "%j", "%n", "%m", "%c3"], []
    for number in range(rng.randint(1, 3)):
        name = rng.choice(["apply", "apply", "min", "max"])
        results = 1 if name == "apply" else rng.randint(1, 3)
        applied = affine_map(rng, results, depth=2, semi_affine=seed % 4 == 0)
        a, b, c, d = rng.choices(values, k=4)
        lines.append(f"%v{number} = affine.{name} {applied}({a}, {b})[{c}, {d}]")
        values += [f"%v{number}"] * 3
    body = "\n".join(lines)
    return f"""
func.func @f{seed}(%n: index, %m: index) {{
  %c3 = arith.constant 3 : index
  scf.parallel (%i, %j) = (%c3, %c3) to (%n, %m) step (%n, %m) {{
    {body}
    "test.use"({values[-1]}) : (index) -> ()
  }}
  return
}}
"""


@pytest.mark.parametrize(
    ("case", "count", "flags"),
    [
        (map_as_attribute, 300, []),
        (chain_of_ops, 100, ["--canonicalize", "--allow-unregistered-dialect"]),
    ],
    ids=["print", "canonicalize"],
)
def test_random_maps(case, count, flags):
    assert_same_as_llvm("".join(map(case, range(count))), "--mlir-print-local-scope", *flags)
