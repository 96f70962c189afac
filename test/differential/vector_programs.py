"""Seeded chains of the ops that take vectors apart and put them together."""

import random
from math import prod

SHAPES = [(4,), (2,), (1, 4), (4, 1), (2, 2), (2, 4), (2, 1, 4), (3, 2, 2), (1, 1), (2, 3)]


def spell(shape):
    return "i32" if shape is None else f"vector<{''.join(f'{n}x' for n in shape)}i32>"


class Chain:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.lines, self.parameters, self.values = [], [], []

    def emit(self, text, shape):
        name = f"%v{len(self.lines)}"
        self.lines.append(f"  {name} = {text}")
        self.values.append((name, shape))
        return name

    def some(self, shape):
        """A value of this shape, where None is that of a scalar."""
        known = [name for name, found in self.values if found == shape]
        if known and self.random.random() < 0.6:
            return self.random.choice(known)
        if shape is not None and self.random.random() < 0.2:
            data = "".join(f"{self.random.randrange(9):02X}000000" for _ in range(prod(shape)))
            return self.emit(f'arith.constant dense<"0x{data}"> : {spell(shape)}', shape)
        name = f"%a{len(self.parameters)}"
        self.parameters.append(f"{name}: {spell(shape)}")
        self.values.append((name, shape))
        return name

    def position(self, shape):
        depth = self.random.randint(1, len(shape))
        return [self.random.randrange(size) for size in shape[:depth]], shape[depth:] or None

    def box(self, shape):
        sizes = [self.random.randint(1, size) for size in shape]
        offsets = [self.random.randint(0, a - b) for a, b in zip(shape, sizes, strict=True)]
        return offsets, tuple(sizes)

    def extract(self, v, shape):
        at, part = self.position(shape)
        return f"extract {v}{at} : {spell(part)} from {spell(shape)}", part

    def insert(self, v, shape):
        at, part = self.position(shape)
        return f"insert {self.some(part)}, {v}{at} : {spell(part)} into {spell(shape)}", shape

    def transpose(self, v, shape):
        order = self.random.sample(range(len(shape)), len(shape))
        new = tuple(shape[dim] for dim in order)
        return f"transpose {v}, {order} : {spell(shape)} to {spell(new)}", new

    def broadcast(self, v, shape):
        added = [self.random.randint(1, 2)] * (len(shape) < 3)
        new = (*added, *(self.random.randint(1, 3) if size == 1 else size for size in shape))
        return f"broadcast {v} : {spell(shape)} to {spell(new)}", new

    def shape_cast(self, v, shape):
        rest, sizes = prod(shape), []
        for _ in range(self.random.randrange(3)):
            sizes.append(self.random.choice([n for n in range(1, rest + 1) if rest % n == 0]))
            rest //= sizes[-1]
        new = (*sizes, rest)
        return f"shape_cast {v} : {spell(shape)} to {spell(new)}", new

    def extract_slice(self, v, shape):
        offsets, sizes = self.box(shape)
        box = f"{{offsets = {offsets}, sizes = {list(sizes)}, strides = {[1] * len(shape)}}}"
        return f"extract_strided_slice {v} {box} : {spell(shape)} to {spell(sizes)}", sizes

    def insert_slice(self, v, shape):
        offsets, sizes = self.box(shape)
        box = f"{{offsets = {offsets}, strides = {[1] * len(shape)}}}"
        types = f"{spell(sizes)} into {spell(shape)}"
        return f"insert_strided_slice {self.some(sizes)}, {v} {box} : {types}", shape

    def shuffle(self, v, shape):
        picks = [self.random.randrange(2 * shape[0]) for _ in range(self.random.randint(1, 4))]
        text = f"shuffle {v}, {self.some(shape)} {picks} : {spell(shape)}, {spell(shape)}"
        return text, (len(picks), *shape[1:])

    def from_scalars(self, v):
        shape = self.random.choice(SHAPES)
        if self.random.random() < 0.5:
            return f"broadcast {v} : i32 to {spell(shape)}", shape
        elements = ", ".join([v, *(self.some(None) for _ in range(prod(shape) - 1))])
        return f"from_elements {elements} : {spell(shape)}", shape


STEPS = [
    *[Chain.extract, Chain.insert] * 2,
    Chain.transpose,
    Chain.broadcast,
    Chain.shape_cast,
    Chain.extract_slice,
    Chain.insert_slice,
    Chain.shuffle,
]


def program(seed, length=4):
    chain = Chain(seed)
    shape = chain.random.choice([None, *SHAPES])
    value = chain.some(shape)
    for _ in range(length):
        step = chain.random.choice(STEPS)
        text, shape = chain.from_scalars(value) if shape is None else step(chain, value, shape)
        value = chain.emit(f"vector.{text}", shape)
    head = f"func.func @chain{seed}({', '.join(chain.parameters)}) -> {spell(shape)} {{"
    return "\n".join([head, *chain.lines, f"  return {value} : {spell(shape)}", "}"])
