"""Seeded modules in which a few constants meet in branches, loops and calls."""

import random
from itertools import count


class Writer:
    def __init__(self, seed):
        self.random, self.names, self.lines = random.Random(seed), count(), []
        self.callable = []

    def emit(self, text):
        name = f"%v{next(self.names)}"
        self.lines.append(f"{name} = {text}")
        return name

    def number(self, type="i32"):
        return self.emit(f"arith.constant {self.random.choice([0, 1, 1, 2])} : {type}")

    def pick(self, values):
        return self.random.choice(values[-4:]) if self.random.random() < 0.7 else self.number()

    def test(self, values):
        return self.emit(f"arith.cmpi slt, {self.pick(values)}, {self.pick(values)} : i32")

    def nested(self, values, depth, ending):
        self.lines += [f"scf.yield {self.steps(values, depth + 1)} : i32", ending]

    def steps(self, values, depth):
        """Writes some ops, and gives one of the values."""
        values = list(values)
        for _ in range(self.random.randint(0, 3)):
            kinds = [self.arithmetic, self.call]
            kinds += [self.branch, self.switch, self.loop, self.until] * (depth < 2)
            values.append(self.random.choice(kinds)(values, depth))
        return self.pick(values)

    def arithmetic(self, values, depth):
        a, b = self.pick(values), self.pick(values)
        if self.random.random() < 0.3:
            return self.emit(f"arith.select {self.test(values)}, {a}, {b} : i32")
        return self.emit(f"arith.{self.random.choice(['addi', 'muli', 'subi'])} {a}, {b} : i32")

    def call(self, values, depth):
        if not self.callable:
            return self.number()
        callee = self.random.choice(self.callable)
        return self.emit(f"func.call {callee}({self.pick(values)}) : (i32) -> i32")

    def branch(self, values, depth):
        result = self.emit(f"scf.if {self.test(values)} -> i32 {{")
        self.nested(values, depth, "} else {")
        self.nested(values, depth, "}")
        return result

    def switch(self, values, depth):
        index = self.emit(f"arith.index_cast {self.pick(values)} : i32 to index")
        result = self.emit(f"scf.index_switch {index} -> i32 case 1 {{")
        self.nested(values, depth, "} default {")
        self.nested(values, depth, "}")
        return result

    def loop(self, values, depth):
        start, stop = self.number("index"), self.number("index")
        one, n = self.emit("arith.constant 1 : index"), next(self.names)
        carried = f"iter_args(%c{n} = {self.pick(values)}) -> i32"
        result = self.emit(f"scf.for %i{n} = {start} to {stop} step {one} {carried} {{")
        self.nested([*values, f"%c{n}"], depth, "}")
        return result

    def until(self, values, depth):
        limit, n = self.number(), next(self.names)
        result = self.emit(f"scf.while (%c{n} = {self.number()}) : (i32) -> i32 {{")
        test = self.emit(f"arith.cmpi slt, %c{n}, {limit} : i32")
        self.lines += [f"scf.condition({test}) %c{n} : i32", "} do {", f"^bb0(%d{n}: i32):"]
        self.lines += [f"scf.yield {limit} : i32", "}"]
        return result

    def function(self, name, visibility):
        self.lines.append(f"func.func {visibility} {name}(%x: i32) -> i32 {{")
        values = ["%x", self.steps(["%x"], 0)]
        self.lines.append(f"cf.cond_br {self.test(values)}, ^left, ^right")
        for label in ("^left:", "^right:"):
            self.lines.append(label)
            self.lines.append(f"cf.br ^end({self.steps(values, 1)} : i32)")
        self.lines.append("^end(%y: i32):")
        self.lines.append(f"return {self.steps([*values, '%y'], 1)} : i32")
        self.lines.append("}")
        self.callable.append(name)


def program(seed):
    writer = Writer(seed)
    writer.function("@inner", "private")
    writer.function("@outer", "")
    return "\n".join(writer.lines)
