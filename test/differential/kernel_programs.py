"""Random integer kernels, with the numbers that they give when every encoding is erased."""

import operator
import random
from typing import NamedTuple

import numpy as np

BINARY = {
    "arith.addi": operator.add,
    "arith.subi": operator.sub,
    "arith.muli": operator.mul,
    "arith.andi": operator.and_,
    "arith.ori": operator.or_,
    "arith.xori": operator.xor,
    "arith.maxsi": max,
    "arith.minsi": min,
}
COMPARISONS = {"eq": operator.eq, "sgt": operator.gt, "sle": operator.le, "ne": operator.ne}
PLAIN_OPS = ["arith.addi", "arith.subi", "arith.muli", "arith.muli"]


class Subscript(NamedTuple):
    strides: dict
    offset: int = 0

    def at(self, point):
        return self.offset + sum(stride * point[loop] for loop, stride in self.strides.items())

    def __str__(self):
        terms = [f"d{loop} * {stride}" for loop, stride in self.strides.items()]
        return " + ".join([*terms, str(self.offset)])

    @property
    def is_plain(self):
        return list(self.strides.values()) == [1] and not self.offset


class Program(NamedTuple):
    name: str
    text: str
    """A function of that name, which prints `expected`."""
    expected: list


def tensor_type(shape, levels=None, slices=None):
    sizes = "".join(f"{size}x" for size in shape)
    if not levels:
        return f"tensor<{sizes}i64>"
    cuts = [f" : #sparse_tensor<slice{cut}>" for cut in slices] if slices else [""] * len(shape)
    dims = ", ".join(f"d{n}{cut}" for n, cut in enumerate(cuts))
    stored = ", ".join(f"d{n} : {level}" for n, level in enumerate(levels))
    return f"tensor<{sizes}i64, #sparse_tensor.encoding<{{ map = ({dims}) -> ({stored}) }}>>"


class Generator:
    def __init__(self, seed):
        self.rng = random.Random(seed)
        self.sizes = [self.rng.randint(1, 4) for _ in range(self.rng.choice([1, 2, 2, 3, 3, 4]))]
        self.lines = []
        self.scalars = []

    def chance(self, probability):
        return self.rng.random() < probability

    def levels(self, rank):
        if rank > 1 and self.chance(0.15):
            return ["compressed(nonunique)", *["singleton(nonunique)"] * (rank - 2), "singleton"]
        kinds = [self.rng.choice(["dense", "compressed", "compressed"]) for _ in range(rank)]
        if kinds == ["dense", "compressed"] and self.chance(0.3):
            kinds[1] = "loose_compressed"
        return kinds

    def subscripts(self, *, plain):
        loops = range(len(self.sizes))
        chosen = sorted(self.rng.sample(loops, self.rng.randint(1, min(3, len(loops)))))
        if plain:
            return [Subscript({loop: 1}) for loop in chosen]
        strides = [1, 1, 1, 2, 3]
        if self.chance(0.25):
            sums = (self.rng.choices(loops, k=self.rng.randint(0, 3)) for _ in chosen)
            return [Subscript(dict.fromkeys(terms, 1), self.rng.randint(0, 1)) for terms in sums]
        if len(loops) > 1 and self.chance(0.6):
            order = list(loops)
            if self.chance(0.3):
                self.rng.shuffle(order)
            half = len(order) // 2
            pairs = zip(order[:half], order[-half:], strict=True)
            windows = [Subscript({loop: self.rng.choice(strides) for loop in p}) for p in pairs]
            rest = [Subscript({loop: 1}) for loop in order[half:-half]]
            return self.rng.choice([windows + rest, rest + windows, windows])
        return [Subscript({n: self.rng.choice(strides)}, self.rng.randint(0, 3)) for n in chosen]

    def shape(self, subscripts):
        last = [size - 1 for size in self.sizes]
        return [s.at(last) + 1 + (not s.is_plain and self.chance(0.3)) for s in subscripts]

    def constant(self, name, shape, levels):
        density = self.rng.choice([0, 0.2, 0.5, 0.5, 1]) if levels else 0.9
        numbers = [self.rng.randint(-3, 4) * self.chance(density) for _ in np.ndindex(*shape)]
        data = np.array(numbers, dtype=object).reshape(shape)
        dense = tensor_type(shape)
        self.lines.append(f"{name}c = arith.constant dense<{data.tolist()}> : {dense}")
        self.lines.append(
            f"{name} = sparse_tensor.convert {name}c : {dense} to {tensor_type(shape, levels)}"
            if levels
            else f"{name} = bufferization.alloc_tensor() copy({name}c) : {dense}"
        )
        return data

    def sliced(self, name, shape, levels):
        cuts = [(self.rng.randint(0, 3), size, self.rng.randint(1, 2)) for size in shape]
        whole = [offset + size * stride + 1 for offset, size, stride in cuts]
        data = self.constant(f"{name}w", whole, levels)
        type, box = tensor_type(shape, levels, cuts), zip(*cuts, strict=True)
        self.lines.append(
            f"{name} = tensor.extract_slice {name}w{' '.join(str(list(side)) for side in box)}"
            f" : {tensor_type(whole, levels)} to {type}"
        )
        return data[tuple(slice(o, o + n * s, s) for o, n, s in cuts)], type

    def padded(self, name, shape, levels):
        low = [self.rng.randint(0, (size - 1) // 2) for size in shape]
        high = [self.rng.randint(0, size // 2) for size in shape]
        inner = [size - a - b for size, a, b in zip(shape, low, high, strict=True)]
        data = np.zeros(shape, dtype=object)
        box = tuple(slice(start, start + size) for start, size in zip(low, inner, strict=True))
        data[box] = self.constant(f"{name}w", inner, levels)
        arguments = ", ".join(f"{name}i{n}: index" for n in range(len(shape)))
        self.lines.append(
            f"{name} = tensor.pad {name}w low{low} high{high} {{ ^bb0({arguments}):"
            f" tensor.yield %zero : i64 }}"
            f" : {tensor_type(inner, levels)} to {tensor_type(shape, levels)}"
        )
        return data, tensor_type(shape, levels)

    def input(self, name, shape, *, sparse):
        levels = self.levels(len(shape)) if sparse else None
        if sparse and self.chance(0.25) and "loose_compressed" not in levels:
            return self.rng.choice([self.sliced, self.padded])(name, shape, levels)
        return self.constant(name, shape, levels), tensor_type(shape, levels)

    def output(self, name, shape):
        levels = self.levels(len(shape)) if shape and self.chance(0.4) else None
        type = tensor_type(shape, levels)
        if levels and self.chance(0.8):
            self.lines.append(f"{name} = tensor.empty() : {type}")
            return np.zeros(shape, dtype=object), type
        return self.constant(name, shape, levels), type

    def scalar(self, text):
        self.scalars.append(f"%s{len(self.scalars)} = {text}")
        return f"%s{len(self.scalars) - 1}"

    def leaf(self, operand):
        return f"%a{operand}", lambda elements, _: elements[operand]

    def extra_leaf(self):
        if self.chance(0.7):
            number = self.rng.choice([0, 0, 1, -2])
            return self.scalar(f"arith.constant {number} : i64"), lambda *_: number
        loop = self.rng.randrange(len(self.sizes))
        index = self.scalar(f"linalg.index {loop} : index")
        return self.scalar(f"arith.index_cast {index} : index to i64"), lambda _, at: at[loop]

    def apply(self, name, first, second):
        value = self.scalar(f"{name} {first[0]}, {second[0]} : i64")
        return value, lambda *at: BINARY[name](first[1](*at), second[1](*at))

    def combine(self, first, second, *, plain):
        if plain or self.chance(0.75):
            return self.apply(self.rng.choice(PLAIN_OPS if plain else [*BINARY]), first, second)
        predicate, other = self.rng.choice([*COMPARISONS]), self.extra_leaf()
        test = self.scalar(f"arith.cmpi {predicate}, {first[0]}, {second[0]} : i64")

        def choose(*at):
            return (first if COMPARISONS[predicate](first[1](*at), second[1](*at)) else other)[1](
                *at
            )

        return self.scalar(f"arith.select {test}, {first[0]}, {other[0]} : i64"), choose

    def body(self, inputs, *, reduces):
        plain = self.chance(0.5)
        terms = [self.leaf(n) for n in range(inputs)]
        terms += [self.rng.choice(terms) for _ in range(self.chance(0.2))]
        terms += [self.extra_leaf() for _ in range(self.chance(0.3))]
        terms += [self.leaf(inputs) for _ in range(not reduces and self.chance(0.3))]
        while len(terms) > 1:
            self.rng.shuffle(terms)
            terms[:2] = [self.combine(*terms[:2], plain=plain)]
        if not reduces:
            return terms[0]
        name = "arith.addi" if plain else self.rng.choice([*BINARY])
        return self.apply(name, self.leaf(inputs), terms[0])

    def program(self, name):
        loops = range(len(self.sizes))
        inputs = self.rng.randint(1, 3)
        maps = [self.subscripts(plain=self.chance(0.6)) for _ in range(inputs)]
        kept = [loop for loop in loops if self.chance(0.7)]
        written = [Subscript({loop: 1}) for loop in kept]
        sized = {loop for s in [*written, *sum(maps, [])] if s.is_plain for loop in s.strides}  # noqa: RUF017
        if unsized := [Subscript({loop: 1}) for loop in loops if loop not in sized]:
            maps.append(unsized)
        operands = [
            self.input(f"%t{n}", self.shape(subscripts), sparse=n == 0 or self.chance(0.5))
            for n, subscripts in enumerate(maps)
        ]
        operands.append(self.output("%out", self.shape(written)))
        value, compute = self.body(len(maps), reduces=len(kept) < len(loops))
        maps.append(written)
        result, type = operands[-1]
        for point in np.ndindex(*self.sizes):
            where = [tuple(s.at(point) for s in subscripts) for subscripts in maps]
            elements = [data[at] for (data, _), at in zip(operands, where, strict=True)]
            result[where[-1]] = (compute(elements, point) + 2**63) % 2**64 - 2**63
        kernel = self.kernel(maps, [type for _, type in operands], kept, value)
        lines = ["%zero = arith.constant 0 : i64", *self.lines, kernel, *shown(result.shape, type)]
        text = "\n  ".join([f"func.func @{name}() {{", *lines, "return\n}\n"])
        return Program(name, text, [*result.flat])

    def kernel(self, maps, types, kept, value):
        loops = range(len(self.sizes))
        dims = ", ".join(f"d{loop}" for loop in loops)
        spelled = ", ".join(f"affine_map<({dims}) -> ({', '.join(map(str, m))})>" for m in maps)
        kinds = ", ".join('"parallel"' if loop in kept else '"reduction"' for loop in loops)
        inputs = ", ".join(f"%t{n}" for n in range(len(maps) - 1))
        return "\n  ".join(
            [
                f"%r = linalg.generic {{indexing_maps = [{spelled}], iterator_types = [{kinds}]}}",
                f"ins({inputs} : {', '.join(types[:-1])}) outs(%out : {types[-1]})",
                "attrs = {legalized} {",
                f"^bb0({', '.join(f'%a{n}: i64' for n in range(len(maps)))}):",
                *self.scalars,
                f"linalg.yield {value} : i64",
                f"}} -> {types[-1]}",
            ]
        )


def shown(shape, type):
    dense, indices = tensor_type(shape), ", ".join(f"%i{n}" for n in range(len(shape)))
    return [
        f"%dense = sparse_tensor.convert %r : {type} to {dense}",
        *(f"%n{size} = arith.constant {size} : index" for size in sorted({0, 1, *shape})),
        *(f"scf.for %i{n} = %n0 to %n{size} step %n1 {{" for n, size in enumerate(shape)),
        f"%element = tensor.extract %dense[{indices}] : {dense}",
        "vector.print %element : i64",
        *["}"] * len(shape),
    ]


def program(seed):
    return Generator(seed).program(f"kernel{seed}")


def module(programs):
    calls = "".join(f"  call @{program.name}() : () -> ()\n" for program in programs)
    return "".join(p.text for p in programs) + f"func.func @main() {{\n{calls}  return\n}}\n"
