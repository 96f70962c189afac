"""Each arith op on scalars and short vectors, which PTX packs, gives what it gives on the CPU."""

import numpy as np
import pytest
from gpu.launching import launch, run

pytestmark = pytest.mark.usefixtures("cuda")

ON_INTEGERS = "addi subi muli andi ori xori maxsi maxui minsi minui"
DIVISIONS = "divsi divui remsi remui ceildivsi ceildivui floordivsi"
ON_FLOATS = "addf subf mulf divf remf maximumf minimumf"
LANES_OF = {
    "i1": 3,
    "i8": 4,
    "i16": 2,
    "i17": 0,
    "i64": 0,
    "i128": 0,
    "f16": 2,
    "bf16": 3,
    "f32": 2,
}
FLOATS = ["f16", "bf16", "f32", "f64"]
LANES = 4


def shaped(lanes, element):
    return f"vector<{lanes}x{element}>" if lanes else element


def convert(name, value, source, target, lanes):
    bits = [int(type.lstrip("bfi")) for type in (source, target)]
    is_float = ["f" in type for type in (source, target)]
    if is_float[0] != is_float[1]:
        op = "fptosi" if is_float[0] else "sitofp"
    elif source == target:
        op = "bitcast"
    else:
        op = (("trunci", "extsi"), ("truncf", "extf"))[is_float[0]][bits[0] < bits[1]]
    return f"{name} = arith.{op} {value} : {shaped(lanes, source)} to {shaped(lanes, target)}"


def steps_for(element, lanes):
    """Each makes `%r#` from `%a` and `%b`, and has its element type beside it."""
    type, kind = shaped(lanes, element), "f" if "f" in element else "i"
    binary = (ON_FLOATS if kind == "f" else ON_INTEGERS).split()
    steps = [(f"%r# = arith.{op} %a, %b : {type}", element) for op in binary]
    for predicate in ("oeq", "ult", "uno") if kind == "f" else ("eq", "slt", "uge"):
        test = f"%t# = arith.cmp{kind} {predicate}, %a, %b : {type}"
        steps.append(
            (f"{test}\n%r# = arith.select %t#, %b, %a : {shaped(lanes, 'i1')}, {type}", element)
        )
    if kind == "f":
        unary = ["absf", "ceil", "round", "roundeven", "sqrt"]
        steps += [(f"%r# = math.copysign %a, %b : {type}", element)]
    else:
        unary = ["absi", "ctlz", "cttz", "ctpop"]
        steps += [(f"%l#, %r# = arith.mul{s}i_extended %a, %b : {type}", element) for s in "su"]
        steps += [(convert("%r#", "%a", element, other, lanes), other) for other in FLOATS]
    if kind == "i" and element != "i1":
        six = f"%six# = arith.constant {'dense<6>' if lanes else 6} : {type}\n"
        divisor = f"{six}%d# = arith.ori %b, %six# : {type}\n%e# = math.absi %d# : {type}\n"
        steps += [
            (f"{divisor}%r# = arith.{op} %a, %e# : {type}", element) for op in DIVISIONS.split()
        ]
        count = f"{six}%n# = arith.andi %b, %six# : {type}\n"
        steps += [
            (f"{count}%r# = arith.{op} %a, %n# : {type}", element)
            for op in ("shli", "shrsi", "shrui")
        ]
    steps += [(f"%r# = math.{op} %a : {type}", element) for op in unary]
    for combiner in ["maximumf"] if kind == "f" else ["add", "mul", "minsi", "maxui", "xor"]:
        total = f"%t# = vector.reduction <{combiner}>, %a : {type} into {element}"
        steps += [(f"{total}\n%r# = vector.broadcast %t# : {element} to {type}", element)] * bool(
            lanes
        )
    return steps


def body_for(element, lanes, steps):
    wide = "f64" if "f" in element else "i64"
    dialect, vector = ("vector", f", vector<{lanes}x{{}}>") if lanes else ("memref", "")
    lines = ["%first = arith.constant 0 : index"]
    for name, buffer in ("a", "x"), ("b", "y"):
        lines.append(
            f"%wide_{name} = {dialect}.load %{buffer}[%i, %first] : ${buffer}{vector.format(wide)}"
        )
        lines.append(convert(f"%{name}", f"%wide_{name}", wide, element, lanes))
    for n, (text, made) in enumerate(steps):
        lines += [text.replace("#", str(n)), f"%row{n} = arith.constant {n} : index"]
        kept, buffer = ("f64", "floats") if "f" in made else ("i64", "integers")
        lines.append(convert(f"%w{n}", f"%r{n}", made, kept, lanes))
        types = f"${buffer}{vector.format(kept)}"
        lines.append(f"{dialect}.store %w{n}, %{buffer}[%row{n}, %i, %first] : {types}")
    return "\n".join(lines)


@pytest.mark.parametrize(("element", "lanes"), LANES_OF.items())
def test_arith(element, lanes):
    rng, shape = np.random.default_rng(0), (32, LANES)
    x, y = rng.integers(-(2**63), 2**63, (2, *shape)) >> rng.integers(0, 64, (2, *shape))
    if "f" in element:
        x, y = rng.choice([0, -0.0, 1e-40, 1e-7, 0.3, -2.5, 7, 6e4, np.inf, np.nan], (2, *shape))
    steps = steps_for(element, lanes)
    body = body_for(element, lanes, steps)
    results = [
        {"floats": np.zeros((len(steps), *shape)), "integers": np.zeros((len(steps), *shape), int)}
        for _ in range(2)
    ]
    launch(body, block=len(x), x=x, y=y, **results[0])
    run(f"affine.for %i = 0 to {len(x)} {{\n{body}\n}}", x=x, y=y, **results[1])
    for name, device in results[0].items():
        for (text, _), got, expected in zip(steps, device, results[1][name], strict=True):
            np.testing.assert_array_equal(got, expected, text)
