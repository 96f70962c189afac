"""Seeded programs that join and split indices, and that compute in the index dialect."""

import random

BINARY = "add sub mul divs divu ceildivs ceildivu floordivs rems remu maxs maxu mins minu"
BITWISE = "shl shrs shru and or xor"
PREDICATES = "eq ne slt sle sgt sge ult ule ugt uge"
NUMBERS = [0, 1, 2, 7, 31, 33, -1, -9, 2**31, 2**32 + 5, -(2**33) - 3]


def _function(name, lines, results, types):
    head = f"func.func @{name}(%x: index, %y: index) -> ({', '.join(types)}) {{"
    return "\n".join([head, *lines, f"return {', '.join(results)} : {', '.join(types)}", "}"])


def _basis(rng, sizes):
    return ", ".join(map(str, sizes[rng.random() < 0.3 :]))


def _regrouped(rng, sizes):
    """Sizes with the same product."""
    new = []
    for size in sizes:
        if size == 4 and rng.random() < 0.4:
            new += [2, 2]
        elif new and rng.random() < 0.2:
            new[-1] *= size
        else:
            new.append(size)
    return new


def linearizing(seed):
    """Each index keeps to its bound, as the ops require."""
    rng, lines = random.Random(seed), []

    def below(size):
        n = len(lines)
        if rng.random() < 0.15:
            lines.append(f"%i{n} = arith.constant 0 : index")
        else:
            lines.append(f"%n{n} = arith.constant {size} : index")
            lines.append(f"%i{n} = arith.remui {rng.choice(['%x', '%y'])}, %n{n} : index")
        return f"%i{n}"

    def split(value, sizes):
        name, types = f"%s{len(lines)}", ", ".join(["index"] * len(sizes))
        basis = _basis(rng, sizes)
        lines.append(
            f"{name}:{len(sizes)} = affine.delinearize_index {value} into ({basis}) : {types}"
        )
        return [(f"{name}#{n}", size) for n, size in enumerate(sizes)]

    def join(pairs):
        name, promise = f"%j{len(lines)}", "disjoint" * (rng.random() < 0.7)
        values, sizes = zip(*pairs, strict=True)
        indices, basis = ", ".join(values), _basis(rng, sizes)
        lines.append(f"{name} = affine.linearize_index {promise} [{indices}] by ({basis}) : index")
        return name, sizes

    pairs = [(below(size), size) for size in rng.choices([1, 2, 3, 4, 4], k=rng.randint(2, 4))]
    value, sizes = join(pairs)
    if seed % 2:
        lines.append(f"%hidden = arith.maxui {value}, {below(1)} : index")
        value = "%hidden"
    pairs = split(value, _regrouped(rng, sizes))
    results = [value for value, _ in pairs]
    if seed % 2:
        start = rng.randrange(len(pairs))
        run = pairs[start : rng.randint(start + 1, len(pairs)) + 1]
        ends = [[(below(5), 5)] * rng.randrange(2) for _ in range(2)]
        results = [join([*ends[0], *run, *ends[1]])[0], rng.choice(results)]
    return _function(f"indices{seed}", lines, results, ["index"] * len(results))


def arithmetic(seed):
    rng = random.Random(seed)
    kind = rng.choice(f"{BINARY} {BITWISE}".split())
    allowed = [n for n in NUMBERS if n > 0 and n < 64] if kind[:2] == "sh" else NUMBERS
    a, b, c = rng.choice(NUMBERS), *(rng.choice(allowed) or 3 for _ in range(2))
    lines = [
        *(f"%{name} = index.constant {n}" for name, n in zip("abc", (a, b, c), strict=True)),
        f"%known = index.{kind} %a, %b",
        f"%once = index.{kind} %x, %b",
        f"%twice = index.{kind} %once, %c",
        f"%test = index.cmp {rng.choice(PREDICATES.split())}(%b, %a)",
        f"%other = index.{rng.choice(['maxs', 'maxu', 'mins', 'minu'])} %y, %c",
        f"%bounded = index.cmp {rng.choice(PREDICATES.split())}(%other, %a)",
    ]
    results = ["%known", "%twice", "%test", "%bounded"]
    return _function(f"arithmetic{seed}", lines, results, ["index", "index", "i1", "i1"])
