"""Random ops other than kernels. Each takes the type of its result, and finds operands to suit."""

import math

from random_programs.bodies import BITS, COMPLEX, EXACT, FLOATS, INTEGERS, literal
from random_programs.tensors import (
    Encoding,
    Level,
    TensorType,
    random_element,
    random_numbers,
    random_shape,
)


def _emit(f, text, type, *sources):
    return f.emit(text, type, max(source.grade for source in sources))


def _as_static_or_more(f, type):
    return [hidden and f.rng.random() < 0.7 for hidden in type.dynamic]


def convert(f, type):
    element = type.element
    if f.rng.random() < 0.2 and element in INTEGERS + FLOATS:
        element = f.rng.choice(INTEGERS + FLOATS)
    source = f.tensor(type.shape, element, _as_static_or_more(f, type))
    if not (source.type.encoding or type.encoding) and source.type != type:
        return f.argument(type)
    return _emit(f, f"sparse_tensor.convert {source} : {source.type} to {type}", type, source)


def _dense_constant(f, numbers, element):
    type = TensorType((len(numbers),), (False,), element)
    return f.emit(f"arith.constant dense<{str(numbers).lower()}> : {type}", type)


def _shuffled_list(f, shape, element):
    """A COO tensor whose entries come in any order, and some of them twice."""
    count, rank = f.rng.randint(1, 12), len(shape)
    formats = ["compressed(nonunique, nonordered)"]
    formats += ["singleton(nonunique, nonordered)"] * (rank - 2) + ["singleton(nonordered)"]
    levels = tuple(Level(dim, format=formats[dim]) for dim in range(rank))
    type = TensorType(tuple(shape), (False,) * rank, element, Encoding(levels))
    points = [[f.rng.randrange(size) for size in shape] for _ in range(count)]
    points = f.rng.choices(points, k=count)
    positions = _dense_constant(f, [0, count], "index")
    table = f"tensor<{count}x{rank}xindex>" if rank > 1 else f"tensor<{count}xindex>"
    rows = points if rank > 1 else [row[0] for row in points]
    coordinates = f.emit(f"arith.constant dense<{rows}> : {table}", table)
    values = _dense_constant(f, random_numbers(f.rng, element, count).tolist(), element)
    return f.emit(
        f"sparse_tensor.assemble ({positions}, {coordinates}), {values}"
        f" : ({positions.type}, {table}), {values.type} to {type}",
        type,
        EXACT,
    )


def convert_duplicates(f, type):
    """A nonunique result may keep the duplicates, which a kernel need not expect."""
    keeps_them = "nonunique" in str(type.encoding)
    if keeps_them or type.element in COMPLEX or 0 in type.shape:
        return convert(f, type)
    source = _shuffled_list(f, type.shape, type.element)
    return _emit(f, f"sparse_tensor.convert {source} : {source.type} to {type}", type, source)


def extract(f):
    """Gives a few elements of one tensor."""
    shape, element = [size or 1 for size in random_shape(f.rng)], random_element(f.rng)
    is_list = element in BITS + FLOATS and f.rng.random() < 0.2
    source = _shuffled_list(f, shape, element) if is_list else f.tensor(shape, element, sparse=1)
    points = [", ".join(f.index(f.rng.randrange(size)) for size in shape) for _ in range(6)]
    return [f.emit(f"tensor.extract {source}[{at}] : {source.type}", element) for at in points]


def _random_box(f, sizes):
    """The offsets and strides of a box, and a shape that holds it."""
    offsets = [f.rng.choice([0, 0, 1, 2]) for _ in sizes]
    strides = [f.rng.choice([1, 1, 2, 3]) if size < 7 else 1 for size in sizes]
    shape = [
        offset + max(size - 1, 0) * stride + f.rng.randint(1, 2)
        for offset, size, stride in zip(offsets, sizes, strides, strict=True)
    ]
    return offsets, strides, shape


def extract_slice(f, type):
    sizes, dynamic = list(type.shape), list(type.dynamic)
    if 1 not in sizes and f.rng.random() < 0.2:
        dropped = f.rng.randint(0, len(sizes))
        sizes.insert(dropped, 1)
        dynamic.insert(dropped, False)
    offsets, strides, shape = _random_box(f, sizes)
    source = f.tensor(shape, type.element, sparse=0.9)
    box = f"[{f.indices(offsets)}] [{f.indices(sizes, dynamic)}] [{f.indices(strides)}]"
    return _emit(f, f"tensor.extract_slice {source}{box} : {source.type} to {type}", type, source)


def insert_slice(f, type):
    if 0 in type.shape:
        return convert(f, type)
    offsets = [f.rng.randrange(size) for size in type.shape]
    strides = [f.rng.choice([1, 1, 2]) for _ in offsets]
    room = zip(offsets, type.shape, strides, strict=True)
    sizes = [f.rng.randint(1, len(range(*steps))) for steps in room]
    part, whole = f.tensor(sizes, type.element), f.argument(type)
    box = f"[{f.indices(offsets)}] [{f.indices(sizes, part.type.dynamic)}] [{f.indices(strides)}]"
    text = f"tensor.insert_slice {part} into {whole}{box} : {part.type} into {type}"
    return _emit(f, text, type, part)


def _cut(rng, size, count):
    ends = sorted(rng.randint(0, size) for _ in range(count - 1))
    return [end - start for start, end in zip([0, *ends], [*ends, size], strict=True)]


def concat(f, type):
    dim = f.rng.randrange(len(type.shape))
    is_sparse_op = not any(type.dynamic) and f.rng.random() < 0.5
    parts = [
        f.tensor([*type.shape[:dim], size, *type.shape[dim + 1 :]], type.element, type.dynamic)
        for size in _cut(f.rng, type.shape[dim], f.rng.randint(2, 3))
    ]
    names, types = ", ".join(map(str, parts)), ", ".join(str(part.type) for part in parts)
    if is_sparse_op:
        text = (
            f"sparse_tensor.concatenate {names} {{dimension = {dim} : index}} : {types} to {type}"
        )
    else:
        text = f"tensor.concat dim({dim}) {names} : ({types}) -> {type}"
    return _emit(f, text, type, *parts)


def pad(f, type):
    cuts = [_cut(f.rng, size, 3) if f.rng.random() < 0.7 else [0, size, 0] for size in type.shape]
    low, high, shape = zip(*(sorted(cut) for cut in cuts), strict=True)
    source = f.tensor(shape, type.element, type.dynamic, sparse=0.9)
    filler = f.emit(literal(f.rng.choice([0, 0, 0, 1]), type.element), type.element)
    low, high = (f.indices(widths, _as_static_or_more(f, type)) for widths in (low, high))
    indices = ", ".join(f"{f.new_name()}: index" for _ in shape)
    region = f"{{\n^bb0({indices}):\n  tensor.yield {filler} : {type.element}\n}}"
    text = f"tensor.pad {source} low[{low}] high[{high}] {region} : {source.type} to {type}"
    return _emit(f, text, type, source)


def _factors(rng, size):
    first = rng.choice([n for n in range(1, size + 1) if size % n == 0] or [2])
    return rng.sample([first, size // first], 2)


def _groups(rank, dim):
    """The reassociation of `rank` dimensions that joins `dim` with the next."""
    return [[n, n + 1] if n == dim else [n] for n in range(rank) if n != dim + 1]


def collapse_shape(f, type):
    dim = f.rng.randrange(len(type.shape))
    shape, dynamic = list(type.shape), list(type.dynamic)
    shape[dim : dim + 1] = _factors(f.rng, shape[dim])
    dynamic.insert(dim + f.rng.randrange(2), dynamic[dim] and f.rng.random() < 0.5)
    source = f.tensor(shape, type.element, dynamic)
    text = f"tensor.collapse_shape {source} {_groups(len(shape), dim)} : {source.type} into {type}"
    return _emit(f, text, type, source)


def expand_shape(f, type):
    if len(type.shape) < 2:
        return collapse_shape(f, type)
    groups = _groups(len(type.shape), f.rng.randrange(len(type.shape) - 1))
    shape = [math.prod(type.shape[dim] for dim in group) for group in groups]
    source = f.tensor(shape, type.element, [any(type.dynamic[d] for d in g) for g in groups])
    sizes = f.indices(type.shape, type.dynamic)
    text = (
        f"tensor.expand_shape {source} {groups} output_shape [{sizes}] : {source.type} into {type}"
    )
    return _emit(f, text, type, source)


def reshape(f, type):
    volume = math.prod(type.shape)
    source = f.tensor(f.rng.choice([[volume], _factors(f.rng, volume)]), type.element)
    sizes = _dense_constant(f, list(type.shape), "index")
    text = f"tensor.reshape {source}({sizes}) : ({source.type}, {sizes.type}) -> {type}"
    return _emit(f, text, type, source)


PRODUCERS = [
    *(convert, convert, convert_duplicates),
    *(extract_slice, insert_slice, concat, pad),
    *(collapse_shape, expand_shape, reshape),
]
