"""Random functions of kernels that feed each other, with statistics that have nothing to do with
the small tensors that they are run on."""

from dataclasses import dataclass, field

import numpy as np

from sparse_opt.interpreter import Entries

LETTERS = "ijklmn"
LEVELS = {
    1: ["(a) -> (a : compressed)"],
    2: [
        *["(a, b) -> (a : dense, b : compressed)"] * 3,
        "(a, b) -> (b : dense, a : compressed)",
        "(a, b) -> (a : compressed, b : compressed)",
        "(a, b) -> (a : compressed, b : dense)",
        "(a, b) -> (a : compressed(nonunique), b : singleton)",
    ],
    3: [
        "(a, b, c) -> (a : compressed, b : compressed, c : compressed)",
        "(a, b, c) -> (c : dense, a : compressed, b : compressed)",
    ],
}


@dataclass(frozen=True)
class Semiring:
    element: str
    add: str
    multiply: str
    identity: str
    is_custom: bool = False

    def times(self, result, x, y):
        t = self.element
        if not self.is_custom:
            return f"{result} = {self.multiply} {x}, {y} : {t}"
        return (
            f"{result} = sparse_tensor.binary {x}, {y} : {t}, {t} to {t}"
            f" overlap = {self._region(self.multiply)} left = {{}} right = {{}}"
        )

    def plus(self, result, x, y):
        if not self.is_custom:
            return f"{result} = {self.add} {x}, {y} : {self.element}"
        reduce = f"sparse_tensor.reduce {x}, {y}, %identity : {self.element}"
        return f"{result} = {reduce} {self._region(self.add)}"

    def _region(self, op):
        t = self.element
        body = f"%r = {op} %p, %q : {t}\n sparse_tensor.yield %r : {t}"
        return f"{{ ^bb0(%p: {t}, %q: {t}): {body} }}"


REAL = Semiring("f64", "arith.addf", "arith.mulf", "0.0")
SEMIRINGS = [
    *[REAL] * 6,
    Semiring("i64", "arith.addi", "arith.muli", "0"),
    Semiring("i1", "arith.ori", "arith.andi", "0"),
    Semiring("f64", "arith.minimumf", "arith.addf", "0x7FF0000000000000", is_custom=True),
    Semiring("f64", "arith.maximumf", "arith.minimumf", "0xFFF0000000000000", is_custom=True),
    Semiring("f64", "arith.minimumf", "arith.addf", "0x7FF0000000000000"),
]
POINTWISE = [
    "%v = arith.addf %x0, %x1 : f64",
    "%d = arith.subf %x0, %x1 : f64\n %v = arith.mulf %d, %d : f64",
    "%c = arith.cmpf une, %x0, %zero : f64\n %m = arith.uitofp %c : i1 to f64\n"
    " %d = arith.subf %x0, %x1 : f64\n %v = arith.mulf %m, %d : f64",
    "%c = arith.cmpf ogt, %x0, %zero : f64\n %v = arith.select %c, %x1, %zero : f64",
    "%e = math.cos %x1 : f64\n %v = arith.mulf %x0, %e : f64",
    "%e = arith.maximumf %x1, %zero : f64\n %v = arith.mulf %e, %x0 : f64",
]


@dataclass
class Tensor:
    name: str
    axes: tuple
    """The class of each dimension. Those of one class are equally long."""
    type: str
    is_sparse: bool


@dataclass
class Graph:
    rng: object
    semiring: Semiring
    arguments: list = field(default_factory=list)
    made: list = field(default_factory=list)
    lines: list = field(default_factory=list)

    def tensor(self, name, axes, sparse_share):
        levels = axes and self.rng.random() < sparse_share and self.rng.choice(LEVELS[len(axes)])
        encoding = f", #sparse_tensor.encoding<{{ map = {levels} }}>" if levels else ""
        type = f"tensor<{'?x' * len(axes)}{self.semiring.element}{encoding}>"
        return Tensor(name, tuple(axes), type, bool(levels))

    def argument(self, axes):
        self.arguments.append(self.tensor(f"%a{len(self.arguments)}", axes, 0.65))
        return self.arguments[-1]

    def operand(self, axes, reuses):
        """The latest result that fits is the likeliest."""
        fitting = [t for t in (*self.arguments, *self.made, *self.made[-1:] * 4) if t.axes == axes]
        is_reused = fitting and self.rng.random() < reuses
        return self.rng.choice(fitting) if is_reused else self.argument(axes)

    def kernel(self, inputs, subscripts, output, classes, body):
        rng, t, n = self.rng, self.semiring.element, len(self.made)
        has_sparse = any(input.is_sparse for input in inputs)
        is_plain_minimum = "minimumf" in self.semiring.add and not self.semiring.is_custom
        share = 0.5 * (has_sparse and not is_plain_minimum)
        result = self.tensor(f"%t{n}", [classes[letter] for letter in output], share)
        for letter in output:
            input, own = next(
                pair for pair in zip(inputs, subscripts, strict=True) if letter in pair[1]
            )
            size = f"tensor.dim {input.name}, %c{own.index(letter)} : {input.type}"
            self.lines.append(f"%{letter}{n} = {size}")
        init, sizes = f"%e{n}", ", ".join(f"%{letter}{n}" for letter in output)
        self.lines.append(f"{init} = tensor.empty({sizes}) : {result.type}")
        if not result.is_sparse:
            start = "%one" if rng.random() < 0.1 else "%identity"
            fill = f"ins({start} : {t}) outs({init} : {result.type}) -> {result.type}"
            self.lines.append(f"{(init := f'%f{n}')} = linalg.fill {fill}")
        loops = [*dict.fromkeys("".join(subscripts))]
        maps = (
            f"affine_map<({','.join(loops)}) -> ({','.join(s)})>" for s in (*subscripts, output)
        )
        kinds = ('"parallel"' if loop in output else '"reduction"' for loop in loops)
        self.lines += [
            f"{result.name} = linalg.generic {{indexing_maps = [{', '.join(maps)}],",
            f"iterator_types = [{', '.join(kinds)}]}} ins({', '.join(i.name for i in inputs)}",
            f": {', '.join(i.type for i in inputs)}) outs({init} : {result.type}) {{",
            f"^bb0({''.join(f'%x{k}: {t}, ' for k in range(len(inputs)))}%out: {t}):",
            f"{body}\n linalg.yield %v : {t} }} -> {result.type}",
        ]
        self.made.append(result)

    def add_product(self, count):
        rng, last = self.rng, self.made[-1] if self.made else None
        classes = {letter: rng.choice([0, 0, 1]) for letter in LETTERS}
        inputs, subscripts = [], []
        if last and last.axes and rng.random() < 0.85:
            inputs, subscripts = [last], [LETTERS[: len(last.axes)]]
            classes.update(zip(LETTERS, last.axes, strict=False))
        while len(inputs) < count:
            used = [*dict.fromkeys("".join(subscripts))]
            pool = [*used[-2:], *[letter for letter in LETTERS if letter not in used][:2]]
            own = rng.sample(pool, min(rng.choice([1, 2, 2, 2, 2, 3]), len(pool)))
            subscripts.append("".join(own))
            inputs.append(self.operand(tuple(classes[letter] for letter in own), 0.4))
        used = [*dict.fromkeys("".join(subscripts))]
        output = rng.sample(used, min(rng.choice([0, 1, 1, 2, 2, 2, 2]), len(used)))
        body, value = [], "%x0"
        for n in range(1, count):
            body.append(self.semiring.times(f"%p{n}", value, f"%x{n}"))
            value = f"%p{n}"
        body.append(self.semiring.plus("%v", "%out", value))
        self.kernel(inputs, subscripts, output, classes, "\n".join(body))

    def add_pointwise(self):
        last, rng = self.made[-1], self.rng
        own = LETTERS[: len(last.axes)]
        inputs = [self.operand(last.axes, 0.3), last]
        if self.semiring is REAL and rng.random() < 0.8:
            body = rng.choice(POINTWISE)
        else:
            body = self.semiring.times("%v", "%x0", "%x1")
        self.kernel(inputs, [own, own], own, dict(zip(own, last.axes, strict=True)), body)

    def statistics(self, tensor, sizes):
        rng, own = self.rng, [sizes[axis] for axis in tensor.axes]
        parts = [
            f"sizes = array<i64: {', '.join(map(str, own))}>",
            f"entries = {rng.choice([0, 50, 4 * max(own), 40 * max(own)])}",
            f"largest = array<i64: {', '.join(str(rng.choice([0, 9, 10**4])) for _ in own)}>",
        ]
        return f"{{sparse_opt.stats = {{{', '.join(p for p in parts if rng.random() < 0.8)}}}}}"

    def text(self):
        rng, t = self.rng, self.semiring.element
        sizes = [rng.choice([30, 1000, 10**4, 10**5, 2**40]) for _ in range(2)]
        has_statistics = rng.random() < 0.8
        arguments = (
            f"{a.name}: {a.type} {self.statistics(a, sizes) * has_statistics}"
            for a in self.arguments
        )
        results = [m for m in self.made[:-1] if rng.random() < 0.15] + self.made[-1:]
        names, types = ", ".join(r.name for r in results), ", ".join(r.type for r in results)
        point = ".0" * (t == "f64")
        return "\n".join(
            [
                f"func.func @f({', '.join(arguments)}) -> ({types}) {{",
                *(f"%c{n} = arith.constant {n} : index" for n in range(3)),
                f"%zero = arith.constant 0{point} : {t}",
                f"%one = arith.constant 1{point} : {t}",
                f"%identity = arith.constant {self.semiring.identity} : {t}",
                *self.lines,
                f"return {names} : {types}\n}}",
            ]
        )

    def inputs(self, generator, *, nans=0.0):
        """Small integers, with stored zeros, and rows without entries."""
        dtype = {"f64": float, "i64": np.int64, "i1": bool}[self.semiring.element]
        found = []
        for argument in self.arguments:
            shape = tuple(3 - axis for axis in argument.axes)
            values = generator.integers(-2, 4, shape).astype(dtype)
            if nans:
                values[generator.random(shape) < nans] = np.nan
            stored = generator.random(shape) < generator.choice([0.3, 0.6, 0.8])
            entries = Entries(shape, np.argwhere(stored), values[stored])
            found.append(entries if argument.is_sparse else values)
        return found


def random_graph(rng):
    graph = Graph(rng, rng.choice(SEMIRINGS))
    for _ in range(rng.choice([1, 2, 3, 3, 4, 5])):
        if graph.made and graph.made[-1].axes and rng.random() < 0.45:
            graph.add_pointwise()
        else:
            graph.add_product(rng.choice([1, 2, 2, 2, 3, 4]))
    return graph


def random_product(rng):
    graph = Graph(rng, REAL)
    graph.add_product(rng.choice([3, 4, 5]))
    return graph
