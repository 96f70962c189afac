"""Random programs that update tensors, and an evaluator for them before and after bufferization."""

import random

import numpy as np

TENSOR, HALF = "tensor<4xi64>", "tensor<2xi64>"
SIGNATURE = f"({TENSOR}, {TENSOR}, index) -> ({TENSOR}, {TENSOR})"


class Writer:
    """Writes functions `f0`, `f1`, ... that take two tensors and a depth, and give two."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.lines = []
        self.count = 0
        self.functions = 0

    def let(self, text, results=1):
        self.count += 1
        name = f"%v{self.count}"
        self.lines.append(f"{name}{f':{results}' * (results > 1)} = {text}")
        return name if results == 1 else [f"{name}#{n}" for n in range(results)]

    def index(self, bound):
        return self.let(f"arith.constant {self.random.randrange(bound)} : index")

    def pick(self, pool):
        return self.random.choice(pool[-3:] if self.random.random() < 0.7 else pool)

    def scalar(self, pool):
        element = self.let(f"tensor.extract {self.pick(pool)}[{self.index(4)}] : {TENSOR}")
        number = self.let(f"arith.constant {self.count} : i64")
        return self.let(f"arith.addi {element}, {number} : i64")

    def condition(self, pool):
        return self.let(f"arith.trunci {self.scalar(pool)} : i64 to i1")

    def insert(self, pool):
        scalar, at = self.scalar(pool), self.index(4)
        return [self.let(f"tensor.insert {scalar} into {self.pick(pool)}[{at}] : {TENSOR}")]

    def constant(self, pool):
        return [self.let(f"arith.constant dense<{self.random.sample(range(9), 4)}> : {TENSOR}")]

    def fill(self, pool):
        dest = self.random.choice(["%empty", self.pick(pool)])
        fill = f"linalg.fill ins({self.scalar(pool)} : i64) outs({dest} : {TENSOR}) -> {TENSOR}"
        return [self.let(fill)]

    def add(self, pool):
        inputs = f"ins({self.pick(pool)}, {self.pick(pool)} : {TENSOR}, {TENSOR})"
        return [self.let(f"linalg.add {inputs} outs({self.pick(pool)} : {TENSOR}) -> {TENSOR}")]

    def slice(self, pool):
        whole, box = self.pick(pool), f"[{self.random.randrange(3)}] [2] [1]"
        part = self.let(f"tensor.extract_slice {whole}{box} : {TENSOR} to {HALF}")
        if self.random.random() < 0.7:
            scalar, at = self.scalar(pool), self.index(2)
            part = self.let(f"tensor.insert {scalar} into {part}[{at}] : {HALF}")
        made = self.insert(pool) if self.random.random() < 0.3 else []
        if self.random.random() < 0.4:
            whole, box = self.pick(pool), f"[{self.random.randrange(3)}] [2] [1]"
        back = self.let(f"tensor.insert_slice {part} into {whole}{box} : {HALF} into {TENSOR}")
        return [*made, back]

    def select(self, pool):
        choices = f"{self.condition(pool)}, {self.pick(pool)}, {self.pick(pool)}"
        return [self.let(f"arith.select {choices} : {TENSOR}")]

    def call(self, pool):
        if not self.functions:
            return []
        operands = f"{self.pick(pool)}, {self.pick(pool)}, %depth"
        return self.let(
            f"func.call @f{self.random.randrange(self.functions)}({operands}) : {SIGNATURE}", 2
        )

    def recursion(self, pool):
        stops = self.let("arith.cmpi eq, %depth, %c0 : index")
        results = self.let(f"scf.if {stops} -> ({TENSOR}, {TENSOR}) {{", 2)
        self.finish("scf.yield", pool, "} else {")
        less = self.let("arith.subi %depth, %c1 : index")
        operands = f"{self.pick(pool)}, {self.pick(pool)}, {less}"
        called = self.let(f"func.call @f{self.functions}({operands}) : {SIGNATURE}", 2)
        self.finish("scf.yield", pool + called, "}")
        return results

    def branch(self, pool):
        results = self.let(f"scf.if {self.condition(pool)} -> ({TENSOR}, {TENSOR}) {{", 2)
        self.finish("scf.yield", self.block(pool, 2), "} else {")
        self.finish("scf.yield", self.block(pool, 1), "}")
        return results

    def carried(self, pool):
        self.count += 1
        names = [f"%a{self.count}", f"%b{self.count}"]
        return names, ", ".join(f"{name} = {self.pick(pool)}" for name in names)

    def for_loop(self, pool):
        trips, (names, inits) = self.index(4), self.carried(pool)
        head = f"scf.for %i{self.count} = %c0 to {trips} step %c1 iter_args({inits})"
        results = self.let(f"{head} -> ({TENSOR}, {TENSOR}) {{", 2)
        self.finish("scf.yield", self.block(pool + names, 3), "}")
        return results

    def while_loop(self, pool):
        trips, (names, inits) = self.index(3), self.carried(pool)
        types, n = f"{TENSOR}, {TENSOR}, index", f"%n{self.count}"
        results = self.let(f"scf.while ({inits}, {n} = %c0) : ({types}) -> ({types}) {{", 3)
        again = self.let(f"arith.cmpi ult, {n}, {trips} : index")
        for head in (f"scf.condition({again})", "scf.yield"):
            inner = self.block(pool + names, self.random.randrange(2))
            passed = [self.random.choice([name, self.pick(inner)]) for name in names]
            step = self.let(f"arith.addi {n}, %c1 : index") if head == "scf.yield" else n
            self.lines.append(f"{head} {', '.join(passed)}, {step} : {types} }}")
            if head != "scf.yield":
                self.lines.append(
                    f"do {{ ^bb0({names[0]}: {TENSOR}, {names[1]}: {TENSOR}, {n}: index):"
                )
        return results[:2]

    def finish(self, terminator, pool, closing):
        values = f"{self.pick(pool)}, {self.pick(pool)}"
        self.lines.append(f"{terminator} {values} : {TENSOR}, {TENSOR} {closing}")

    def block(self, pool, length):
        steps = [self.insert] * 3 + [self.constant, self.fill, self.add, self.slice, self.select]
        if length > 2:
            steps += [self.call, self.recursion, self.branch, self.while_loop]
        if length > 3:
            steps += [self.for_loop] * 2
        for _ in range(length):
            pool = pool + self.random.choice(steps)(pool)
        return pool

    def function(self):
        arguments = f"%s: {TENSOR}, %t: {TENSOR}, %depth: index"
        self.lines += [
            f"func.func @f{self.functions}({arguments}) -> ({TENSOR}, {TENSOR}) {{",
            "%c0 = arith.constant 0 : index",
            "%c1 = arith.constant 1 : index",
            f"%empty = tensor.empty() : {TENSOR}",
        ]
        self.finish("return", self.block(["%s", "%t"], self.random.randrange(1, 7)), "}")
        self.functions += 1


def random_program(seed):
    writer = Writer(seed)
    writer.function()
    writer.function()
    return "\n".join(writer.lines)


def _window(op, values):
    (offset,), (size,) = op.box.offsets, op.box.sizes
    return values[slice(offset, offset + size)]


def _frozen(attribute):
    array = np.array(attribute.all_raws)
    array.flags.writeable = False
    return array


def _written(array, where, value):
    array[where] = value
    return array


def _output(op, array):
    return array.copy() if op.results else array


def _insert_slice(op, part, whole):
    result = whole.copy()
    _window(op, result)[:] = part
    return result


def _constant(op):
    return _frozen(op.value) if hasattr(op.value, "raws") else op.value.value


_STEPS = {
    "arith.constant": _constant,
    "arith.addi": lambda op, a, b: a + b,
    "arith.subi": lambda op, a, b: a - b,
    "arith.trunci": lambda op, a: a % 2,
    "arith.cmpi": lambda op, a, b: a < b if op.predicate == "ult" else a == b,
    "arith.select": lambda op, condition, a, b: a if condition else b,
    "tensor.empty": lambda op: np.full(4, -1),
    "tensor.extract": lambda op, array, i: array[i],
    "tensor.insert": lambda op, x, array, i: _written(array.copy(), i, x),
    "tensor.extract_slice": _window,
    "tensor.insert_slice": _insert_slice,
    "linalg.fill": lambda op, x, out: _written(_output(op, out), ..., x),
    "linalg.add": lambda op, a, b, out: _written(_output(op, out), ..., a + b),
    "memref.alloc": lambda op: np.full(op.result.type.shape, -1),
    "memref.cast": lambda op, array: array,
    "memref.copy": lambda op, source, target: [
        _written(target, i, source[i]) for i in range(len(source))
    ],
    "memref.load": lambda op, array, i: array[i],
    "memref.store": lambda op, x, array, i: _written(array, i, x),
    "memref.subview": _window,
}


class Evaluator:
    """Tensors are never changed; memrefs are NumPy views, and constants refuse to be written."""

    def __init__(self, module):
        self.symbols = {op.sym_name.value: op for op in module.children()}

    def call(self, name, *arguments):
        return self.region(self.symbols[name].body, arguments, {})

    def region(self, region, arguments, values):
        values.update(zip(region.entry.arguments, arguments, strict=True))
        *steps, terminator = region.entry
        for op in steps:
            operands = [values[operand] for operand in op.operands]
            values.update(zip(op.results, self.op(op, operands, values), strict=False))
        return [values[operand] for operand in terminator.operands]

    def op(self, op, operands, values):
        if op.name == "func.call":
            return self.call(op.callee.name, *operands)
        if op.name == "memref.get_global":
            return [_frozen(self.symbols[op.symbol.name].initial_value)]
        if op.name == "scf.if":
            return self.region(op.regions[not operands[0]], [], values)
        if op.name == "scf.for":
            carried = operands[3:]
            for i in range(*operands[:3]):
                carried = self.region(op.region, [i, *carried], values)
            return carried
        while op.name == "scf.while":
            again, *operands = self.region(op.before, operands, values)
            if not again:
                return operands
            operands = self.region(op.after, operands, values)
        return [_STEPS[op.name](op, *operands)]


def outcome(module):
    results = Evaluator(module).call("f1", np.arange(4), np.arange(10, 14), 1)
    return [result.tolist() for result in results]
