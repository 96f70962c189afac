"""Seeded random IR text: attributes, types, and functions with nested control flow."""

import random
import struct

FLOAT_WIDTHS = {
    "f16": 16,
    "bf16": 16,
    "f32": 32,
    "f64": 64,
    "f8E4M3FN": 8,
    "f8E5M2": 8,
    "f128": 128,
}
INTEGERS = ["i1", "i8", "i32", "i64", "index", "ui8", "si16", "i77"]


def scalar_literal(rng, type):
    if type == "i1":
        return rng.choice(["true", "false"])
    if type in INTEGERS:
        return str(rng.randint(0 if type[0] == "u" else -128, 127))
    # mlir-opt rounds a decimal f128 to a double.
    if rng.random() < 0.5 or type == "f128":
        return f"0x{rng.getrandbits(FLOAT_WIDTHS[type]):X}"
    anything = struct.unpack("<f", rng.randbytes(3) + bytes([rng.randrange(0x30, 0x50)]))[0]
    number = rng.choice([anything, rng.randint(-999, 999) / 8, 10.0 ** rng.randint(-9, 22)])
    return f"{number:.{rng.randint(1, 17)}e}"


def random_type(rng, depth=2):
    scalar = rng.choice([*INTEGERS, *FLOAT_WIDTHS])
    shape = "".join(rng.choice(["?x", "3x", "1x", "0x"]) for _ in range(rng.randrange(3)))
    choices = [scalar, f"tensor<{shape}{scalar}>", f"memref<{shape}{scalar}, 2>", "complex<f32>"]
    choices += [f"vector<2x[4]x{scalar}>", f"tensor<*x{scalar}>", '!other.thing<"a>", [1]>', "none"]
    if depth:
        inner = [random_type(rng, depth - 1) for _ in range(2)]
        choices += [f"tuple<{', '.join(inner)}>", f"({inner[0]}) -> ({inner[1]})"]
    return rng.choice(choices)


def random_attribute(rng, depth=2):
    type = rng.choice([*INTEGERS, *FLOAT_WIDTHS])
    count = rng.choice([2, 6, 104])
    rows = [", ".join(scalar_literal(rng, type) for _ in range(count // 2)) for _ in range(2)]
    choices = [
        scalar_literal(rng, type) + ("" if type == "i1" else f" : {type}"),
        f"dense<[[{rows[0]}], [{rows[1]}]]> : tensor<2x{count // 2}x{type}>",
        f"sparse<[[1, 0]], [{scalar_literal(rng, type)}]> : tensor<2x2x{type}>",
        rng.choice(
            ['"a\\"b\\\\\\n\\FF"', '"é"', "unit", '@f::@"g h"', "#other<x y>", "#other.a : i8"]
        ),
        f"affine_map<(i, j) -> (j * {rng.randint(-3, 3)} + i floordiv {rng.randint(1, 3)})>",
        f"array<f32: {scalar_literal(rng, 'f32')}>",
        random_type(rng),
    ]
    if depth:
        inner = [random_attribute(rng, depth - 1) for _ in range(2)]
        choices += [f"[{', '.join(inner)}]", f'{{z = {inner[0]}, "a b" = {inner[1]}}}']
    return rng.choice(choices)


def ops_with_attributes(seed, count):
    rng = random.Random(seed)
    return "\n".join(
        f'"other.op"() {{a = {random_attribute(rng)}}} : () -> ({random_type(rng)})'
        for _ in range(count)
    )


class _ControlFlow:
    def __init__(self, seed):
        self.rng = random.Random(seed)
        self.count = 0

    def fresh(self, count=1):
        self.count += count
        return [f"%v{n}" for n in range(self.count - count, self.count)]

    def pick(self, values, count):
        return [
            self.rng.choice(values[-6:] if self.rng.random() < 0.6 else values)
            for _ in range(count)
        ]

    def block(self, values, flags, depth):
        lines = []
        for _ in range(self.rng.randrange(4)):
            kinds = [
                self.work,
                self.compare,
                *[self.for_, self.if_, self.if_, self.while_] * bool(depth),
            ]
            lines.append(self.rng.choice(kinds)(values, flags, depth - 1))
        return "\n".join(lines)

    def body(self, values, flags, depth, yields):
        values = values[:]
        return (
            f"{self.block(values, flags[:], depth)}\nscf.yield {typed(self.pick(values, yields))}"
        )

    def define(self, values, count):
        names = self.fresh(count)
        values += names
        return f"{', '.join(names)} = " if names else ""

    def work(self, values, flags, depth):
        (x,) = self.pick(values, 1)
        return f"{self.define(values, 1)}func.call @work({x}) : (index) -> index"

    def compare(self, values, flags, depth):
        operands = ", ".join(self.pick(values, 2))
        return f"{self.define(flags, 1)}arith.cmpi ult, {operands} : index"

    def for_(self, values, flags, depth):
        i, *carried = self.fresh(self.rng.randint(1, 4))
        lower, upper = self.pick(values, 2)
        start = (
            f" iter_args({assigned(carried, self.pick(values, len(carried)))}) -> {types(carried)}"
        )
        body = self.body([*values, i, *carried], flags, depth, len(carried))
        header = f"scf.for {i} = {lower} to {upper} step %c1{start if carried else ''}"
        return f"{self.define(values, len(carried))}{header} {{\n{body}\n}}"

    def if_(self, values, flags, depth):
        count = self.rng.randrange(3)
        then, otherwise = (self.body(values, flags, depth, count) for _ in range(2))
        header = f"scf.if {self.rng.choice(flags)} -> {types(range(count))}"
        return f"{self.define(values, count)}{header} {{\n{then}\n}} else {{\n{otherwise}\n}}"

    def while_(self, values, flags, depth):
        carried, passed = self.fresh(self.rng.randint(1, 3)), self.fresh(self.rng.randint(1, 3))
        inner, inner_flags = values + carried, flags[:]
        test = f"{self.block(inner, inner_flags, 0)}\n{self.compare(inner, inner_flags, 0)}"
        test += f"\nscf.condition({inner_flags[-1]}) {typed(self.pick(inner, len(passed)))}"
        body = self.body(values + passed, flags, depth, len(carried))
        header = f"scf.while ({assigned(carried, self.pick(values, len(carried)))})"
        header += f" : {types(carried)} -> {types(passed)}"
        label = f"^bb0({', '.join(f'{name}: index' for name in passed)}):"
        return (
            f"{self.define(values, len(passed))}{header} {{\n{test}\n}} do {{\n{label}\n{body}\n}}"
        )


def types(values):
    return f"({', '.join('index' for _ in values)})"


def typed(values):
    return f"{', '.join(values)} : {types(values)[1:-1]}" if values else ""


def assigned(names, values):
    return ", ".join(f"{name} = {value}" for name, value in zip(names, values, strict=True))


def control_flow(seed):
    """A module whose function nests scf.for, scf.if and scf.while."""
    maker, values = _ControlFlow(seed), ["%c0", "%c1", "%a", "%b"]
    body = maker.block(values, ["%p", "%q"], 2)
    return f"""func.func private @work(index) -> index
func.func @f(%a: index, %b: index, %p: i1, %q: i1) -> (index, index) {{
%c0 = arith.constant 0 : index
%c1 = arith.constant 1 : index
{body}
return {typed(maker.pick(values, 2))}
}}"""
