"""Seeded programs on buffers, with the loops of storage/grid.py and the host's code around them.

No iterations race, and all arithmetic is exact, so every order of them prints the same.
"""

import random
from contextlib import contextmanager

ROWS = "memref<?x?xi64>"
VECTOR = "memref<?xi64>"
WIDTH = 12
SHARED = f"memref<{WIDTH}xi64>"
STRIDED = "memref<?xi64, strided<[?], offset: ?>>"

_TO_AND_FROM = {
    "index": ("arith.index_cast", "arith.index_cast"),
    "f64": ("arith.sitofp", "arith.fptosi"),
    "f32": ("arith.sitofp", "arith.fptosi"),
    **dict.fromkeys(("i32", "i8", "i1"), ("arith.trunci", "arith.extsi")),
}
_REDUCTIONS = [
    *(("i64", f"arith.{op}") for op in ("addi", "muli", "maxsi", "minui", "xori", "andi")),
    *(("i8", f"arith.{op}") for op in ("addi", "minsi", "maxui")),
    *(("i32", "arith.addi"), ("i1", "arith.ori"), ("index", "arith.addi")),
    *(("index", "arith.minsi"), ("f64", "arith.addf"), ("f32", "arith.maximumf")),
    *(("f64", "arith.minnumf"), ("complex<f64>", "complex.add"), ("i64", "unknown")),
]
_HELPERS = f"""
memref.global "private" constant @table : {SHARED} = dense<{[n * n % 17 for n in range(WIDTH)]}>
memref.global "private" @counter : memref<i64> = dense<3>
func.func private @look_up(%at: index) -> i64 {{
  %table = memref.get_global @table : {SHARED}
  %x = memref.load %table[%at] : {SHARED}
  return %x : i64
}}
func.func private @exchange(%rows: {ROWS}, %i: index, %j: index, %new: i64) -> i64 {{
  %old = memref.load %rows[%i, %j] : {ROWS}
  memref.store %new, %rows[%i, %j] : {ROWS}
  return %old : i64
}}
func.func private @show(%rows: {ROWS}, %n: index) {{
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0 : i64
  scf.for %i = %c0 to %n step %c1 {{
    %row = vector.transfer_read %rows[%i, %c0], %zero : {ROWS}, vector<{WIDTH}xi64>
    vector.print %row : vector<{WIDTH}xi64>
  }}
  return
}}
"""


def program(seed):
    return _Writer(random.Random(seed)).module()


class _Writer:
    def __init__(self, rng):
        self.rng, self.lines, self.count = rng, [], 0
        self.numbers = []
        """The i64 values in scope."""

    def name(self):
        self.count += 1
        return f"%v{self.count}"

    def value(self, text):
        self.lines.append(f"{(name := self.name())} = {text}")
        return name

    def constant(self, number, type="index"):
        return self.value(f"arith.constant {number} : {type}")

    @contextmanager
    def region(self, head, tail="}"):
        self.lines.append(head + " {")
        count = len(self.numbers)
        yield
        del self.numbers[count:]
        self.lines.append(tail)

    def number(self):
        lhs, rhs = self.rng.choice(self.numbers[-3:]), self.rng.choice(self.numbers)
        total = self.value(f"arith.addi {lhs}, {rhs} : i64")
        return self.value(f"arith.remui {total}, {self.constant(101, 'i64')} : i64")

    def below(self, end):
        wide = self.value(f"arith.index_cast {self.number()} : i64 to index")
        return self.value(f"arith.remui {wide}, {self.constant(end)} : index")

    def column(self):
        is_fixed = self.rng.random() < 0.5
        return self.constant(self.rng.randrange(3)) if is_fixed else self.below(WIDTH)

    def learn(self, index):
        self.numbers.append(self.value(f"arith.index_cast {index} : index to i64"))

    def load(self, array, at):
        self.numbers.append(self.value(f"memref.load {array.format(at)}"))

    def store(self, array, at):
        self.lines.append(f"memref.store {self.number()}, {array.format(at)}")

    def atomic(self, array, at):
        place, type = array.format(at).split(" : ")
        return self.value(f"memref.atomic_rmw addi {self.number()}, {place} : (i64, {type}) -> i64")

    def module(self):
        rng = self.rng
        head = f"func.func @work(%a: {ROWS}, %b: {ROWS}, %sums: {VECTOR}, %n: index, %w: index)"
        with self.region(head):
            self.learn("%n")
            for _ in range(rng.randint(2, 5)):
                self.host_statement(2)
            self.lines += [f"vector.print {self.number()} : i64", "return"]
        with self.region("func.func @main()"):
            n, width, zero, one = map(self.constant, (rng.choice([1, 2, 3, 5]), WIDTH, 0, 1))
            a, b = (self.value(f"memref.alloc({n}, {width}) : {ROWS}") for _ in "ab")
            sums = self.value(f"memref.alloc({width}) : {VECTOR}")
            steps = f"({zero}, {zero}) to ({n}, {width}) step ({one}, {one})"
            with self.region(f"scf.parallel (%i, %j) = {steps}"):
                self.learn("%i")
                self.learn("%j")
                self.store(f"{a}[%i, {{}}] : {ROWS}", "%j")
                self.store(f"{b}[%i, {{}}] : {ROWS}", "%j")
            with self.region(f"scf.for %j = {zero} to {width} step {one}"):
                self.learn("%j")
                self.store(f"{sums}[{{}}] : {VECTOR}", "%j")
            types = f"({ROWS}, {ROWS}, {VECTOR}, index, index) -> ()"
            self.lines.append(f"call @work({a}, {b}, {sums}, {n}, {width}) : {types}")
            with self.region(f"scf.for %j = {zero} to {width} step {one}"):
                self.load(f"{sums}[{{}}] : {VECTOR}", "%j")
                self.lines.append(f"vector.print {self.numbers[-1]} : i64")
            for rows in a, b:
                self.lines.append(f"call @show({rows}, {n}) : ({ROWS}, index) -> ()")
                self.lines.append(f"memref.dealloc {rows} : {ROWS}")
            self.lines += [f"memref.dealloc {sums} : {VECTOR}", "return"]
        return _HELPERS + "\n".join(self.lines)

    # The host

    def host_statement(self, depth):
        rng = self.rng
        kinds = [self.launch] * 5 + [self.serial] * 3
        kinds += [self.box, self.copy, self.temporary, self.count_up, self.print]
        if depth and rng.random() < 0.2:
            self.control_flow(lambda: (self.launch(), self.host_statement(depth - 1)))
        else:
            rng.choice(kinds)()

    def print(self):
        self.lines.append(f"vector.print {self.number()} : i64")

    def serial(self):
        row = self.constant(0)
        arrays = [f"%{name}[{row}, {{}}] : {ROWS}" for name in "ab"] + [f"%sums[{{}}] : {VECTOR}"]
        for _ in range(self.rng.randint(1, 4)):
            self.group_statement(row, arrays, 1, in_launch=False)

    def count_up(self):
        counter = self.value("memref.get_global @counter : memref<i64>") + "[{}] : memref<i64>"
        self.load(counter, "")
        self.store(counter, "")

    def view(self, rows, first):
        zero, one, two, half = map(self.constant, (0, 1, 2, WIDTH // 2))
        box = f"[{zero}, {self.constant(first)}] [1, {half}] [{one}, {two}]"
        return self.value(f"memref.subview {rows}{box} : {ROWS} to {STRIDED}")

    def copy(self):
        source, target = self.rng.sample(["%a", "%b"], 2)
        if self.rng.random() < 0.5:
            self.lines.append(f"memref.copy {source}, {target} : {ROWS} to {ROWS}")
        else:
            source, target = self.view(source, 0), self.view(self.rng.choice([source, target]), 1)
            self.lines.append(f"memref.copy {source}, {target} : {STRIDED} to {STRIDED}")

    def temporary(self):
        is_on_stack = self.rng.random() < 0.5
        buffer = self.value(f"memref.alloc{'a' * is_on_stack}(%w) : {VECTOR}")
        self.lines.append(f"memref.copy %sums, {buffer} : {VECTOR} to {VECTOR}")
        if not is_on_stack:
            size = self.constant(self.rng.choice([WIDTH, 2 * WIDTH]))
            buffer = self.value(f"memref.realloc {buffer}({size}) : {VECTOR} to {VECTOR}")
        array = f"{buffer}[{{}}] : {VECTOR}"
        self.store(array, self.column())
        if self.rng.random() < 0.5:
            self.lane_loop([array, f"%sums[{{}}] : {VECTOR}"])
        self.load(array, self.column())
        self.lines += [f"memref.dealloc {buffer} : {VECTOR}"] * (not is_on_stack)

    def box(self):
        """Of up to three dimensions, with any bounds."""
        ranges = [self.any_range() for _ in range(self.rng.randint(1, 3))]

        def body(variables):
            for variable in variables:
                self.learn(variable)
            self.atomic(f"%sums[{{}}] : {VECTOR}", self.below(WIDTH))

        self.parallel(ranges, body)

    def any_range(self):
        lower, upper = self.constant(self.rng.randint(-3, 2)), self.constant(self.rng.randint(0, 5))
        step = self.constant(self.rng.randint(1, 3))
        return lower, self.rng.choice([upper, "%n", self.below(6)]), step

    def launch(self):
        rng = self.rng
        group = rng.choice([1, 2, 4, 4, 8, 8, 16, 32, 32, 64])

        def body(variables):
            (row,) = variables
            self.learn(row)
            arrays = [f"%{name}[{row}, {{}}] : {ROWS}" for name in "ab"]
            for _ in range(rng.choice([0, 0, 1, 2])):
                shared = self.value(f"memref.alloca() : {SHARED}")
                if rng.random() < 0.3:
                    shared = self.value(f"memref.cast {shared} : {SHARED} to {VECTOR}")
                    arrays.append(f"{shared}[{{}}] : {VECTOR}")
                else:
                    arrays.append(f"{shared}[{{}}] : {SHARED}")
                whole = self.constant(0), "%w", self.constant(1)
                self.parallel([whole], lambda j: self.store(arrays[-1], *j), reduces=False)
            for _ in range(rng.randint(1, 6)):
                self.group_statement(row, arrays, 2, in_launch=True)

        rows = self.constant(rng.choice([0, 0, 0, 1])), "%n", self.constant(rng.choice([1, 1, 2]))
        self.parallel([rows], body, f"{{sparse_opt.group = {group}}}")

    def parallel(self, ranges, body, attributes="", reduces=True):
        rng, variables = self.rng, [self.name() for _ in ranges]
        reductions = rng.sample(_REDUCTIONS, rng.choice([0, 0, 1, 1, 2]) * reduces)
        types, results = (
            ", ".join(type for type, _ in reductions),
            [self.name() for _ in reductions],
        )
        bounds = ["(" + ", ".join(side) + ")" for side in (variables, *zip(*ranges, strict=True))]
        head = "scf.parallel {} = {} to {} step {}".format(*bounds)
        if reductions:
            initial = ", ".join(self.convert(self.number(), type) for type, _ in reductions)
            head = f"{', '.join(results)} = {head} init ({initial}) -> ({types})"
        with self.region(head, "} " + attributes):
            body(variables)
            values = ", ".join(self.convert(self.number(), type) for type, _ in reductions)
            combiners = ", ".join(_combiner(*reduction) for reduction in reductions)
            self.lines += [f"scf.reduce({values} : {types}) {combiners}"] * bool(reductions)
        for result, (type, _) in zip(results, reductions, strict=True):
            self.numbers.append(self.convert_back(result, type))

    def convert(self, number, type):
        if type == "complex<f64>":
            parts = [self.convert(part, "f64") for part in (number, self.number())]
            return self.value(f"complex.create {', '.join(parts)} : {type}")
        if type == "i64":
            return number
        return self.value(f"{_TO_AND_FROM[type][0]} {number} : i64 to {type}")

    def convert_back(self, value, type):
        if type == "complex<f64>":
            re, im = (self.value(f"complex.{part} {value} : {type}") for part in ("re", "im"))
            return self.convert_back(self.value(f"arith.subf {re}, {im} : f64"), "f64")
        if type == "i64":
            return value
        return self.value(f"{_TO_AND_FROM[type][1]} {value} : {type} to i64")

    def control_flow(self, body):
        kind, result, carried = self.rng.choice(["for", "if", "while"]), self.name(), self.name()
        zero, one, turns, first = self.constant(0), self.constant(1), self.below(4), self.number()
        if kind == "for":
            head = f"{self.name()} = {zero} to {turns} step {one} iter_args({carried} = {first})"
            with self.region(f"{result} = scf.for {head} -> i64"):
                self.numbers.append(carried)
                body()
                self.lines.append(f"scf.yield {self.number()} : i64")
        elif kind == "if":
            test = self.value(f"arith.cmpi ule, {turns}, {one} : index")
            with self.region(
                f"{result} = scf.if {test} -> i64", f"}} else {{ scf.yield {first} : i64 }}"
            ):
                body()
                self.lines.append(f"scf.yield {self.number()} : i64")
        else:
            turn, types = self.name(), "index, i64"
            head = f"({turn} = {zero}, {carried} = {first}) : ({types}) -> ({types})"
            with self.region(f"{self.name()}, {result} = scf.while {head}"):
                self.numbers.append(carried)
                body()
                goes_on = self.value(f"arith.cmpi ult, {turn}, {turns} : index")
                self.lines.append(f"scf.condition({goes_on}) {turn}, {self.number()} : {types}")
            with self.region("do"):
                self.lines.append(f"^bb0({turn}: index, {carried}: i64):")
                following = self.value(f"arith.addi {turn}, {one} : index")
                self.lines.append(f"scf.yield {following}, {carried} : {types}")
        self.numbers.append(result)

    # A group

    def group_statement(self, row, arrays, depth, in_launch):
        rng, array = self.rng, self.rng.choice(arrays)
        kinds = ["load", "load", "store", "store", "ticket", "exchange", "look up"]
        kinds += ["lanes"] * 5 * in_launch + ["add"] * in_launch + ["control"] * 3 * bool(depth)
        match rng.choice(kinds):
            case "load":
                self.load(array, self.column())
            case "store":
                self.store(array, self.column())
            case "ticket":
                self.numbers.append(self.atomic(array, self.column()))
            case "add":
                self.atomic(f"%sums[{{}}] : {VECTOR}", self.column())
            case "exchange":
                call = f"func.call @exchange(%a, {row}, {self.column()}, {self.number()})"
                self.numbers.append(self.value(f"{call} : ({ROWS}, index, index, i64) -> i64"))
            case "look up":
                call = f"func.call @look_up({self.column()})"
                self.numbers.append(self.value(f"{call} : (index) -> i64"))
            case "lanes":
                self.lane_loop(arrays)
            case "control":
                count = range(rng.randint(1, 3))
                self.control_flow(
                    lambda: [self.group_statement(row, arrays, depth - 1, in_launch) for _ in count]
                )

    def lane_loop(self, arrays):
        rng = self.rng
        source, target = rng.sample(arrays, 2)
        lower = rng.choice([self.constant(0), self.constant(0), self.below(3)])
        upper = rng.choice([self.constant(WIDTH - 3), self.below(WIDTH - 3)])
        ranges = [(lower, upper, self.constant(rng.choice([1, 1, 2])))]
        kind, shift = rng.choice(["update", "update", "write", "read", "add"]), self.below(3)
        if kind in ("read", "add") and rng.random() < 0.3:
            ranges.append(self.any_range())

        def body(variables):
            for variable in variables:
                self.learn(variable)
            own = variables[0]
            if rng.random() < 0.3:
                own = self.value(f"arith.addi {own}, {shift} : index")
            self.load(source, rng.choice([own, self.below(WIDTH)]))
            if rng.random() < 0.2:
                self.parallel([self.any_range()], lambda inner: self.learn(*inner))
            if kind == "update":
                self.load(target, own)
            if kind == "add":
                self.atomic(target, rng.choice([own, self.below(WIDTH)]))
            elif kind != "read":
                self.store(target, own)

        self.parallel(ranges, body)


def _combiner(type, op):
    body = f"%r = {op} %x, %y : {type}"
    if op == "unknown":
        body = "%p = arith.muli %x, %y : i64\n%s = arith.addi %x, %y : i64\n"
        body += "%r = arith.addi %p, %s : i64"
    return f"{{\n^bb0(%x: {type}, %y: {type}):\n{body}\nscf.reduce.return %r : {type}\n}}"
