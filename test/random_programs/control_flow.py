"""Whole programs: kernels in loops, branches and calls, on tensors that are used again and again.

The elements are integers, so that every pass has to keep the results exactly.
"""

import itertools
import random

LEVELS = [
    "i : dense, j : compressed",
    "j : dense, i : compressed",
    "i : compressed, j : compressed",
    "i : compressed(nonunique), j : singleton",
]
SIZE = 4


class ProgramWriter:
    """Each function takes two vectors, two sparse matrices and a depth, and gives four tensors."""

    def __init__(self, seed):
        self.rng = rng = random.Random(seed)
        self.encoding = f"#sparse_tensor.encoding<{{ map = (i, j) -> ({rng.choice(LEVELS)}) }}>"
        n = rng.choice([SIZE, "?"])
        self.vector, self.matrix = f"tensor<{n}xi64>", f"tensor<{n}x{n}xi64, #M>"
        self.dense = f"tensor<{n}x{n}xi64>"
        self.types = [self.vector, self.vector, self.matrix, self.matrix]
        self.listed = ", ".join(self.types)
        self.lines, self.functions, self._numbers = [], 0, itertools.count()

    def name(self):
        return f"%v{next(self._numbers)}"

    def let(self, text, *types):
        """Gives a pool: pairs of a name and a type."""
        names = [self.name() for _ in types]
        self.lines.append(f"{', '.join(names)} = {text}")
        return list(zip(names, types, strict=True))

    def value(self, text):
        return self.let(text, None)[0][0]

    def pick(self, pool, type):
        names = [name for name, own in pool if own == type]
        return self.rng.choice(names[-2:] if self.rng.random() < 0.6 else names)

    def pick_all(self, pool):
        return [self.pick(pool, type) for type in self.types]

    def index(self, bound):
        return self.value(f"arith.constant {self.rng.randrange(bound)} : index")

    def empty(self, type):
        return self.value(f"tensor.empty({', '.join(['%n'] * type.count('?'))}) : {type}")

    def scalar(self, pool):
        vector = self.pick(pool, self.vector)
        return self.value(f"tensor.extract {vector}[{self.index(SIZE)}] : {self.vector}")

    def condition(self, pool):
        return self.value(f"arith.trunci {self.scalar(pool)} : i64 to i1")

    def output(self, pool, type):
        """Mostly a tensor that something else may still need."""
        if self.rng.random() < 0.7:
            return self.pick(pool, type)
        if type == self.matrix:
            return self.empty(type)
        return self.value(
            f"linalg.fill ins(%zero : i64) outs({self.empty(type)} : {type}) -> {type}"
        )

    def kernel(self, pool, formula, body, output=None):
        """`formula` is as for einsum. The body sees %x0, %x1, ... and the output's %old."""
        *subscripts, written = formula.replace("->", ",").split(",")
        loops = sorted({*"".join(subscripts), *written})
        types = [self.vector if len(each) == 1 else self.matrix for each in (*subscripts, written)]
        inputs = [self.pick(pool, type) for type in types[:-1]]
        output = output or self.output(pool, types[-1])
        maps = [f"affine_map<({', '.join(loops)}) -> ({', '.join(s)})>" for s in subscripts]
        maps.append(f"affine_map<({', '.join(loops)}) -> ({', '.join(written)})>")
        kinds = ['"parallel"' if loop in written else '"reduction"' for loop in loops]
        ins = f"ins({', '.join(inputs)} : {', '.join(types[:-1])})" if inputs else ""
        elements = "".join(f"%x{n}: i64, " for n in range(len(inputs)))
        return self.let(
            f"linalg.generic {{indexing_maps = [{', '.join(maps)}],"
            f" iterator_types = [{', '.join(kinds)}]}} {ins} outs({output} : {types[-1]}) {{\n"
            f"^bb0({elements}%old: i64):\n{body}\nlinalg.yield %new : i64\n}} -> {types[-1]}",
            types[-1],
        )

    def product(self, pool):
        formula = self.rng.choice(["ij,j->i", "ij,j->i", "ji,j->i", "ik,kj->ij", "ij,i->ij"])
        body = "%p = arith.muli %x0, %x1 : i64\n%new = arith.addi %old, %p : i64"
        return self.kernel(pool, formula, body)

    def combination(self, pool):
        formula = self.rng.choice(["i,i->i", "ij,ij->ij", "ij,ji->ij"])
        body = f"%new = arith.{self.rng.choice(['addi', 'muli', 'subi'])} %x0, %x1 : i64"
        return self.kernel(pool, formula, body, self.empty(self.matrix) if "j" in formula else None)

    def doubling(self, pool):
        type = self.rng.choice(self.types)
        formula = "i" if type == self.vector else "ij"
        body = "%new = arith.addi %old, %old : i64"
        return self.kernel(pool, formula, body, self.pick(pool, type))

    def round_trip(self, pool):
        matrix, (dense, sparse) = self.pick(pool, self.matrix), (self.dense, self.matrix)
        full = self.value(f"sparse_tensor.convert {matrix} : {sparse} to {dense}")
        at = f"{self.index(SIZE)}, {self.index(SIZE)}"
        full = self.value(f"tensor.insert {self.scalar(pool)} into {full}[{at}] : {dense}")
        return self.let(f"sparse_tensor.convert {full} : {dense} to {sparse}", sparse)

    def insert(self, pool):
        place = f"{self.pick(pool, self.vector)}[{self.index(SIZE)}]"
        return self.let(
            f"tensor.insert {self.scalar(pool)} into {place} : {self.vector}", self.vector
        )

    def fill(self, pool):
        number = self.rng.choice(["%zero", self.scalar(pool)])
        out = f"outs({self.rng.choice(['%blank', self.pick(pool, self.vector)])} : {self.vector})"
        return self.let(f"linalg.fill ins({number} : i64) {out} -> {self.vector}", self.vector)

    def copy(self, pool):
        """Patterns fold it into its source."""
        return self.kernel(pool, "i->i", "%new = arith.ori %x0, %x0 : i64", self.empty(self.vector))

    def constant(self, pool):
        fixed = f"tensor<{SIZE}xi64>"
        numbers = self.value(f"arith.constant dense<{self.rng.randrange(3)}> : {fixed}")
        return self.let(f"tensor.cast {numbers} : {fixed} to {self.vector}", self.vector)

    def select(self, pool):
        type = self.rng.choice(self.types)
        choices = f"{self.condition(pool)}, {self.pick(pool, type)}, {self.pick(pool, type)}"
        return self.let(f"arith.select {choices} : {type}", type)

    def _call(self, pool, number, depth):
        operands = ", ".join([*self.pick_all(pool), depth])
        signature = f"({self.listed}, index) -> ({self.listed})"
        return self.let(f"func.call @f{number}({operands}) : {signature}", *self.types)

    def call(self, pool):
        return self._call(pool, 0, "%depth") if self.functions else []

    def recursion(self, pool):
        stops = self.value("arith.cmpi ne, %depth, %c1 : index")
        results = self.let(f"scf.if {stops} -> ({self.listed}) {{", *self.types)
        self.finish("scf.yield", pool, "} else {")
        less = self.value("arith.subi %depth, %c1 : index")
        self.finish("scf.yield", pool + self._call(pool, self.functions, less), "}")
        return results

    def branch(self, pool):
        results = self.let(f"scf.if {self.condition(pool)} -> ({self.listed}) {{", *self.types)
        self.finish("scf.yield", self.block(pool, 2), "} else {")
        self.finish("scf.yield", self.block(pool, self.rng.randrange(2)), "}")
        return results

    def _carried(self, pool):
        carried = [(self.name(), type) for type in self.types]
        starts = zip(carried, self.pick_all(pool), strict=True)
        return carried, ", ".join(f"{name} = {start}" for (name, _), start in starts)

    def for_loop(self, pool):
        trips, (carried, starts) = self.index(4), self._carried(pool)
        head = f"scf.for {self.name()} = %c0 to {trips} step %c1 iter_args({starts})"
        results = self.let(f"{head} -> ({self.listed}) {{", *self.types)
        self.finish("scf.yield", self.block(pool + carried, 3), "}")
        return results

    def while_loop(self, pool):
        trips, (carried, starts), count = self.index(3), self._carried(pool), self.name()
        types = f"{self.listed}, index"
        head = f"scf.while ({starts}, {count} = %c0) : ({types}) -> ({types}) {{"
        results = self.let(head, *self.types, "index")
        again = self.value(f"arith.cmpi ult, {count}, {trips} : index")
        passed = ", ".join(self.pick_all(self.block(pool + carried, self.rng.randrange(2))))
        self.lines.append(f"scf.condition({again}) {passed}, {count} : {types} }} do {{")
        self.lines.append(f"^bb0({_declared(carried)}, {count}: index):")
        passed = ", ".join(self.pick_all(self.block(pool + carried, 2)))
        more = self.value(f"arith.addi {count}, %c1 : index")
        self.lines.append(f"scf.yield {passed}, {more} : {types} }}")
        return results

    def loop_of_blocks(self, pool):
        trips, (carried, _), count = self.index(3), self._carried(pool), self.name()
        types = f"{self.listed}, index"
        self.lines.append(f"cf.br ^head({', '.join(self.pick_all(pool))}, %c0 : {types})")
        self.lines.append(f"^head({_declared(carried)}, {count}: index):")
        again = self.value(f"arith.cmpi ult, {count}, {trips} : index")
        self.lines += [f"cf.cond_br {again}, ^body, ^exit", "^body:"]
        passed = ", ".join(self.pick_all(self.block(pool + carried, 2)))
        more = self.value(f"arith.addi {count}, %c1 : index")
        self.lines += [f"cf.br ^head({passed}, {more} : {types})", "^exit:"]
        return carried

    def finish(self, terminator, pool, closing):
        self.lines.append(
            f"{terminator} {', '.join(self.pick_all(pool))} : {self.listed} {closing}"
        )

    def block(self, pool, length):
        steps = [self.product] * 3 + [self.combination, self.doubling, self.round_trip]
        steps += [self.insert, self.fill, self.copy, self.constant, self.select]
        if length > 2:
            steps += [self.call, self.branch, self.branch, self.while_loop]
        if length > 3:
            steps += [self.for_loop] * 5
        for _ in range(length):
            pool = pool + self.rng.choice(steps)(pool)
        return pool

    def function(self, visibility):
        pool = [(self.name(), type) for type in self.types]
        parameters = f"{_declared(pool)}, %depth: index"
        self.lines += [
            f"func.func {visibility} @f{self.functions}({parameters}) -> ({self.listed}) {{",
            "%c0 = arith.constant 0 : index",
            "%c1 = arith.constant 1 : index",
            "%zero = arith.constant 0 : i64",
            f"%n = tensor.dim {pool[0][0]}, %c0 : {self.vector}",
            f"%blank = tensor.empty({'%n' * self.vector.count('?')}) : {self.vector}",
        ]
        pool = self.block(pool, 4 if self.functions else self.rng.randint(1, 3))
        if self.rng.random() < 0.2:  # Once only, or the calls would multiply.
            pool += self.recursion(pool)
        if self.rng.random() < 0.15:
            pool += self.loop_of_blocks(pool)
        self.finish("return", pool, "}")
        self.functions += 1

    def main(self):
        """Makes the operands, and prints the results."""
        rng, fixed = self.rng, f"tensor<{SIZE}x{SIZE}xi64>"
        self.lines += ["func.func @main() {", "%c0 = arith.constant 0 : index"]
        self.lines += ["%c1 = arith.constant 1 : index", "%zero = arith.constant 0 : i64"]
        pool = []
        for _ in range(2):
            rows = [rng.choices([0, 0, 0, 1, 2, -1], k=SIZE) for _ in range(SIZE)]
            full = self.value(f"arith.constant dense<{rows}> : {fixed}")
            pool += self.let(
                f"sparse_tensor.convert {full} : {fixed} to {self.matrix}", self.matrix
            )
            row = f"tensor<{SIZE}xi64>"
            numbers = self.value(f"arith.constant dense<{rng.sample(range(9), SIZE)}> : {row}")
            pool += self.let(f"tensor.cast {numbers} : {row} to {self.vector}", self.vector)
        for name, type in self._call(pool, 1, "%c1") + pool:
            if type == self.matrix:
                name = self.value(f"sparse_tensor.convert {name} : {type} to {self.dense}")
                read, shown = (
                    f"{name}[%c0, %c0], %zero : {self.dense}",
                    f"vector<{SIZE}x{SIZE}xi64>",
                )
            else:
                read, shown = f"{name}[%c0], %zero : {type}", f"vector<{SIZE}xi64>"
            self.lines.append(
                f"vector.print {self.value(f'vector.transfer_read {read}, {shown}')} : {shown}"
            )
        self.lines.append("return }")


def _declared(pool):
    return ", ".join(f"{name}: {type}" for name, type in pool)


def random_program(seed):
    writer = ProgramWriter(seed)
    writer.function("private")
    writer.function("private")
    writer.main()
    return "\n".join([f"#M = {writer.encoding}", *writer.lines])
