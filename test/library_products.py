"""Seeded programs with the products that --sparse-gpu-codegen knows, and with near misses."""

import random
from typing import NamedTuple

BLOCKS = "i floordiv {0} : dense, j floordiv {0} : compressed, i mod {0} : dense, j mod {0} : dense"
LEVELS = {
    "CSR": "i : dense, j : compressed",
    "CSC": "j : dense, i : compressed",
    "COO": "i : compressed(nonunique), j : singleton",
    "SOA": "i : compressed(nonunique), j : singleton(soa)",
    "BSR": BLOCKS.format(2),
    "BSR4": BLOCKS.format(4),
    "NV24": "i : dense, j floordiv 4 : dense, j mod 4 : structured[2, 4]",
    "DCSR": "i : compressed, j : compressed",
    "LOOSE": "i : dense, j : loose_compressed",
    "UNORDERED": "i : dense, j : compressed(nonordered)",
    "ALL_DENSE": "i : dense, j : dense",
    "FLAT_BLOCKS": BLOCKS.format(2)
    .replace("j floordiv 2", "j floordiv 4")
    .replace("j mod 2", "j mod 4"),
}
FACTORS = ["CSR", "CSC", "COO", "SOA"]
MISSES = ["BSR", "DCSR", "LOOSE", "UNORDERED", "ALL_DENSE", "FLAT_BLOCKS"]
KINDS = ["spmv", "spmm", "spgemm", "sddmm", "two_of_four"]
_MATVEC, _MATMUL = ("i, j", "j", "i"), ("i, k", "k, j", "i, j")


def encoding(name, positions=0, coordinates=0):
    widths = f"posWidth = {positions}, crdWidth = {coordinates}"
    return f"#sparse_tensor.encoding<{{ map = (i, j) -> ({LEVELS[name]}), {widths} }}>"


def tensor(shape, element, encoding=None):
    sizes = "".join(f"{size}x" for size in shape)
    return f"tensor<{sizes}{element}, {encoding}>" if encoding else f"tensor<{sizes}{element}>"


def body(element, *, sampled=False, order=lambda *pair: pair):
    """`order` may swap the operands of each op that commutes."""
    letter = "i" if element[0] == "i" else "f"
    multiply = f"%m = arith.mul{letter} {', '.join(order('%a', '%b'))} : {element}"
    if not sampled:
        add = f"%s = arith.add{letter} {', '.join(order('%c', '%m'))} : {element}"
        return f"{multiply}\n{add}"
    return f"""%zero = arith.constant {"0" if letter == "i" else "0.0"} : {element}
      %u = sparse_tensor.unary %c : {element} to {element} present={{
        ^bb0(%p: {element}): {multiply}
        sparse_tensor.yield %m : {element} }} absent={{}}
      %s = sparse_tensor.reduce {", ".join(order("%c", "%u"))}, %zero : {element} {{
        ^bb0(%p: {element}, %q: {element}):
        %t = arith.add{letter} {", ".join(order("%p", "%q"))} : {element}
        sparse_tensor.yield %t : {element} }}"""


def kernel(names, types, element, body, maps=None):
    """`names` are those of the result, the factors and the output."""
    result, a, b, c = names
    maps = maps or (_MATVEC if types[1].split(",")[0].count("x") == 1 else _MATMUL)
    loops = sorted(set("".join(maps)) & set("ijk"))
    listed = ", ".join(f"affine_map<({', '.join(loops)}) -> ({each})>" for each in maps)
    kinds = ", ".join('"parallel"' if loop in maps[2] else '"reduction"' for loop in loops)
    return f"""{result} = linalg.generic {{indexing_maps = [{listed}], iterator_types = [{kinds}]}}
      ins({a}, {b} : {types[0]}, {types[1]}) outs({c} : {types[2]}) {{
      ^bb0(%a: {element}, %b: {element}, %c: {element}): {body}
      linalg.yield %s : {element} }} -> {types[2]}"""


class Product(NamedTuple):
    """The function @f, of A, B and, but for a SpGEMM into an empty tensor, C."""

    kind: str
    encodings: tuple[str, ...]
    """One, or three for a SpGEMM."""
    element: str = "f64"
    sizes: tuple = (8, 12, 4)
    """Of the rows, the sum and the columns; any may be '?'."""
    accumulates: bool = False
    """A SpGEMM takes C too."""
    returns_output: bool = False
    repeats: bool = False
    """A second kernel adds to the result of the first."""

    def text(self, order=lambda *pair: pair, maps=None, name="f"):
        (m, k, n), element, first = self.sizes, self.element, self.encodings[0]
        shapes = [(m, k), (k,), (m,)] if self.kind == "spmv" else [(m, k), (k, n), (m, n)]
        stored = {"spgemm": self.encodings, "sddmm": (None, None, first)}
        encodings = stored.get(self.kind, (first, None, None))
        types = [tensor(s, element, e) for s, e in zip(shapes, encodings, strict=True)]
        arguments, lines = dict(zip(("%A", "%B", "%C"), types, strict=True)), []
        if self.kind == "two_of_four":
            arguments = {"%D": tensor(shapes[0], element), "%B": types[1], "%C": types[2]}
            lines.append(f"%A = sparse_tensor.convert %D : {arguments['%D']} to {types[0]}")
        if self.kind == "spgemm" and not self.accumulates:
            del arguments["%C"]
            lines.append("%c0 = arith.constant 0 : index\n%c1 = arith.constant 1 : index")
            lines.append(f"%rows = tensor.dim %A, %c0 : {types[0]}")
            lines.append(f"%columns = tensor.dim %B, %c1 : {types[1]}")
            dynamic = ["%rows"] * (m == "?") + ["%columns"] * (n == "?")
            lines.append(f"%C = tensor.empty({', '.join(dynamic)}) : {types[2]}")
        scalars, last = body(element, sampled=self.kind == "sddmm", order=order), "%C"
        for result in ("%R", "%S")[: 1 + self.repeats]:
            lines.append(kernel((result, "%A", "%B", last), types, element, scalars, maps))
            last = result
        results = [last, "%C"][: 1 + self.returns_output]
        returned = ", ".join([types[2]] * len(results))
        header = ", ".join(f"{name}: {type}" for name, type in arguments.items())
        lines.append(f"return {', '.join(results)} : {returned}")
        return "\n".join([f"func.func @{name}({header}) -> ({returned}) {{", *lines, "}"])


def random_product(rng: random.Random, elements=("f16", "bf16", "f32", "f64", "i8", "i32")):
    """One that mlir-opt gets right, by rewriting it or by leaving it."""
    kind = rng.choice(KINDS)
    usual = {"spgemm": ["CSR"], "sddmm": ["CSR", "BSR", "BSR4"], "two_of_four": ["NV24"]}

    def any_encoding():
        is_odd = kind != "two_of_four" and rng.random() < 0.12
        name = rng.choice(FACTORS + MISSES if is_odd else usual.get(kind, FACTORS))
        return encoding(name, *rng.choices([0, 8, 16, 32, 64], [6, 1, 3, 3, 3], k=2))

    encodings = tuple(any_encoding() for _ in range(3 if kind == "spgemm" else 1))
    sizes = tuple(rng.choice(["?", "?", 4, 8, 12]) for _ in range(3))
    if kind == "spgemm":
        sizes = rng.choice([4, 8]), sizes[1], rng.choice([4, 12])
    repeats = kind != "spgemm" and rng.random() < 0.2
    return Product(kind, encodings, rng.choice(elements), sizes, repeats=repeats)


def shuffler(rng):
    return lambda *pair: rng.sample(pair, 2)


def random_chain(rng: random.Random):
    """Products among other writes, in loops and calls, on tensors that may be used again."""
    dense, sparse = tensor((4, 4), "f64"), tensor((4, 4), "f64", encoding("CSR"))
    roles = {
        "spmm": (sparse, dense, dense),
        "dense_times_sparse": (dense, sparse, dense),
        "sddmm": (dense, dense, sparse),
        "spgemm": (sparse,) * 3,
    }
    known = {dense: ["%X", "%Y", "%ones"], sparse: ["%S", "%T"]}
    lines, callees = [], {}
    for n in range(rng.randint(2, 4)):
        kind = rng.choice([*roles, "insert", "fill"])
        types, result = roles.get(kind, (dense,) * 3), f"%r{n}"
        a, b, c = (rng.choice(known[type][-3:]) for type in types)
        scalars, place = body("f64", sampled=kind == "sddmm"), rng.choice(["here", "loop", "call"])
        if kind == "insert":
            lines.append(f"{result} = tensor.insert %two into {c}[%c1, %c0] : {dense}")
        elif kind == "fill":
            lines.append(f"{result} = linalg.fill ins(%two : f64) outs({c} : {dense}) -> {dense}")
        elif place == "loop":
            inner = kernel(("%next", a, b, rng.choice([c, "%last"])), types, "f64", scalars)
            lines.append(f"""{result} = scf.for %i = %c0 to %c2 step %c1 iter_args(%last = {c})
              -> {types[2]} {{ {inner}\nscf.yield %next : {types[2]} }}""")
        elif place == "call":
            inner = kernel(("%R", "%A", "%B", "%C"), types, "f64", scalars)
            header = "(%A: {}, %B: {}, %C: {}) -> {}".format(*types, types[2])
            callees[kind] = (
                f"func.func private @{kind}{header} {{ {inner}\nreturn %R : {types[2]} }}"
            )
            lines.append(
                f"{result} = call @{kind}({a}, {b}, {c}) : ({', '.join(types)}) -> {types[2]}"
            )
        else:
            lines.append(kernel((result, a, b, c), types, "f64", scalars))
        known[types[2]].append(result)
    picks = [
        known[dense][-1],
        rng.choice(known[dense]),
        known[sparse][-1],
        rng.choice(known[sparse]),
    ]
    returned = ", ".join([dense, dense, sparse, sparse])
    return "\n".join(
        [
            *callees.values(),
            f"func.func @f(%X: {dense}, %Y: {dense}, %S: {sparse}, %T: {sparse})",
            f"-> ({returned}) {{",
            *(f"%c{n} = arith.constant {n} : index" for n in range(3)),
            f"%two = arith.constant 2.0 : f64\n%ones = arith.constant dense<1.0> : {dense}",
            *lines,
            f"return {', '.join(picks)} : {returned} }}",
        ]
    )
