"""Random tensor types, with every kind of encoding, and data for them."""

import math
from typing import NamedTuple

import numpy as np

DTYPES = {
    "i1": np.bool_,
    "i8": np.int8,
    "i16": np.int16,
    "i32": np.int32,
    "i64": np.int64,
    "f16": np.float16,
    "f32": np.float32,
    "f64": np.float64,
    "complex<f32>": np.complex64,
    "complex<f64>": np.complex128,
}
_NUMBERS = {
    "b": [True],
    "i": [-3, -2, -1, 1, 1, 2, 3],
    "f": [-2, -1.5, -1, -0.5, 0.5, 1, 1, 2, 3],
    "c": [1, -2, 1j, -0.5j, 1 + 1j, -1 + 0.5j, 2 - 1j],
}


def random_element(rng):
    return rng.choice([*DTYPES, "i32", "i64", *["f32", "f64"] * 4])


def random_size(rng):
    if rng.random() < 0.04:  # Past a word of a bitmap, or the sign bit of a byte.
        return rng.choice([66, 132])
    return rng.choice([0, 1, 1, 2, 2, 2, 3, 3, 3, 4, 4, 4, 4, 4, 5, 5, 6, 6, 6, 7, 8, 8, 9, 12, 18])


def random_shape(rng, ranks=(1, 2, 2, 2, 3)):
    rank = rng.choice(ranks)
    while math.prod(shape := [random_size(rng) for _ in range(rank)]) > 400:
        pass
    return shape


class Level(NamedTuple):
    dim: int
    op: str = ""
    block: int = 1
    format: str = "dense"

    def __str__(self):
        return f"d{self.dim}{f' {self.op} {self.block}' if self.op else ''} : {self.format}"

    def coordinates(self, points):
        own = points[:, self.dim]
        return own % self.block if self.op == "mod" else own // self.block


class Encoding(NamedTuple):
    levels: tuple
    widths: tuple = (0, 0)
    most_in_group: int = 0
    """The n of an n:m level, which is the last."""

    def __str__(self):
        dims = ", ".join(f"d{n}" for n in range(1 + max(level.dim for level in self.levels)))
        fields = [f"map = ({dims}) -> ({', '.join(map(str, self.levels))})"]
        fields += [f"{n}Width = {w}" for n, w in zip(["pos", "crd"], self.widths, strict=True) if w]
        return f"#sparse_tensor.encoding<{{ {', '.join(fields)} }}>"

    def to_levels(self, points):
        return np.stack([level.coordinates(points) for level in self.levels], 1)


def _with_properties(format, *properties):
    listed = ", ".join(filter(None, properties))
    return f"{format}({listed})" if listed else format


def _coo_formats(rng, count):
    order, layout = rng.choice(["", "", "nonordered"]), rng.choice(["", "soa"])
    head = _with_properties(
        rng.choice(["compressed"] * 5 + ["loose_compressed"]), "nonunique", order
    )
    middle = _with_properties("singleton", "nonunique", order, layout)
    return [head, *[middle] * (count - 2), _with_properties("singleton", order, layout)][:count]


def _level_formats(rng, count):
    usual = ["dense"] * 7 + ["compressed"] * 10 + ["loose_compressed", "compressed(nonordered)"]
    formats = rng.choices(usual, k=count)
    if rng.random() < 0.25:
        start = rng.randrange(max(count - 1, 1))
        formats[start:] = _coo_formats(rng, count - start)
    return formats


def _block_sizes(size):
    return [block for block in (2, 3, 4) if size % block == 0]


def everyday_encoding(rng, rank):
    """CSR, DCSR, CSC, COO and their like, which the passes for faster code look for."""
    dims = rng.sample(range(rank), rank) if rng.random() < 0.15 else range(rank)
    formats = [*rng.choices(["dense", "dense", "compressed"], k=rank - 1), "compressed"]
    if rng.random() < 0.1:
        formats = _coo_formats(rng, rank)
    levels = tuple(Level(dim, format=format) for dim, format in zip(dims, formats, strict=True))
    return Encoding(levels, rng.choice([(0, 0), (0, 0), (32, 32)]))


def random_encoding(rng, shape, any_pattern=True):
    """Only an encoding that need not hold `any_pattern` may be n:m with n < m."""
    dims = list(range(len(shape)))
    if rng.random() < 0.4:
        rng.shuffle(dims)
    widths = [0, 0, 0, 16, 32, 64] + [8] * (math.prod(shape) < 256 and max(shape) < 256)
    widths = tuple(rng.choices(widths, k=2)) if rng.random() < 0.4 else (0, 0)

    if rng.random() < 0.1 and (sizes := _block_sizes(shape[dims[-1]])):
        m = max(sizes)
        n = m if any_pattern else m // 2
        group = Level(dims[-1], "mod", m, f"structured[{n}, {m}]")
        return Encoding((*map(Level, dims[:-1]), Level(dims[-1], "floordiv", m), group), widths, n)

    outer, inner, chance = [], [], rng.choice([0, 0, 0, 0.8])
    for dim in dims:
        if rng.random() < chance and (sizes := _block_sizes(shape[dim])):
            block = rng.choice(sizes)
            outer.append(Level(dim, "floordiv", block))
            inner.insert(rng.randint(0, len(inner)), Level(dim, "mod", block))
        else:
            outer.append(Level(dim))
    batches = rng.randrange(len(outer)) if not inner and rng.random() < 0.12 else 0
    dense_blocks = len(inner) if rng.random() < 0.7 else 0
    count = len(outer) + len(inner) - batches - dense_blocks
    formats = ["batch"] * batches + _level_formats(rng, count) + ["dense"] * dense_blocks
    levels = zip(outer + inner, formats, strict=True)
    return Encoding(tuple(level._replace(format=format) for level, format in levels), widths)


class TensorType(NamedTuple):
    shape: tuple
    """The sizes at run time, of which the type hides those that are `dynamic`."""
    dynamic: tuple
    element: str
    encoding: Encoding | None = None

    def __str__(self):
        sizes = zip(self.shape, self.dynamic, strict=True)
        shape = "".join("?x" if hidden else f"{size}x" for size, hidden in sizes)
        return f"tensor<{shape}{self.element}{f', {self.encoding}' if self.encoding else ''}>"


def random_numbers(rng, element, count, zeros=0.1):
    """Small multiples of a half, so that short sums and products are exact."""
    numbers = _NUMBERS[np.dtype(DTYPES[element]).kind]
    chosen = [0 if rng.random() < zeros else rng.choice(numbers) for _ in range(count)]
    return np.array(chosen, DTYPES[element])


def random_points(rng, type, density):
    """The coordinates of the entries to store, a row for each. Some whole slices stay empty."""
    stored = np.array([rng.random() < density for _ in range(math.prod(type.shape))], bool)
    stored = stored.reshape(type.shape)
    for dim, size in enumerate(type.shape):
        if size and density < 1 and rng.random() < 0.4:
            np.moveaxis(stored, dim, 0)[rng.randrange(size)] = False
    if most := type.encoding.most_in_group:
        group = type.encoding.levels[-1]
        rows = np.moveaxis(stored, group.dim, -1)
        for start in range(0, rows.shape[-1], group.block):
            groups = rows[..., start : start + group.block]
            groups &= groups.cumsum(-1) <= most
    return np.argwhere(stored)


def random_order(rng, points, encoding):
    """An order for `points`, which is shuffled as far as unordered levels allow."""
    rows = encoding.to_levels(points)
    keys = rows.copy()
    for number, level in enumerate(encoding.levels):
        if "nonordered" in level.format:
            singletons = sum("singleton" in later.format for later in encoding.levels[number + 1 :])
            _, entries = np.unique(rows[:, : number + 1 + singletons], axis=0, return_inverse=True)
            keys[:, number] = np.take(rng.sample(range(len(rows)), len(rows)), entries.ravel())
    return np.lexsort(keys.T[::-1])
