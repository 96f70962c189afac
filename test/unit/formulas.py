"""Kernels from formulas, such as `x[i] = x[i] + a[i, j] * b[j]`, for tests of their plans."""

import ast
import re

import sparse_opt
from sparse_opt.dialects import linalg

OPERATORS = {
    ast.Add: "arith.addf",
    ast.Sub: "arith.subf",
    ast.Mult: "arith.mulf",
    ast.Div: "arith.divf",
}
FUNCTIONS = {"max": "arith.maximumf", "exp": "math.exp", "abs": "math.absf", "tan": "math.tan"}
LEVELS = {
    "d": "dense",
    "c": "compressed",
    "n": "compressed(nonunique)",
    "s": "singleton",
    "u": "compressed(nonordered)",
}
SIZE = 8


def tensor_type(subscripts, levels):
    shape = "".join(f"{SIZE if len(s) == 1 else 4 * SIZE}x" for s in subscripts)
    if not levels:
        return f"tensor<{shape}f64>"
    dims = ", ".join(f"d{n}" for n in range(len(levels)))
    stored = ", ".join(f"d{n} : {LEVELS[level]}" for n, level in enumerate(levels))
    return f"tensor<{shape}f64, #sparse_tensor.encoding<{{map = ({dims}) -> ({stored})}}>>"


class Formula:
    """`levels` has a letter of `LEVELS` for each level of each sparse tensor.

    A tensor without brackets has the subscript `i`. The output is new if its name is `y`.
    """

    def __init__(self, text, **levels):
        self.subscripts, self.lines = {}, []
        (assignment,) = ast.parse(text).body
        self.result = self.scalar(assignment.value)
        self.output = self.scalar(assignment.targets[0])[1:]
        self.subscripts[self.output] = self.subscripts.pop(self.output)
        self.names = [*self.subscripts]
        self.types = {n: tensor_type(s, levels.get(n)) for n, s in self.subscripts.items()}

    def scalar(self, node):
        match node:
            case ast.Name():
                self.subscripts[node.id] = ["i"]
                return f"%{node.id}"
            case ast.Subscript():
                parts = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
                self.subscripts[node.value.id] = [ast.unparse(part) for part in parts]
                return f"%{node.value.id}"
            case ast.Constant():
                op = f"arith.constant {float(node.value)}"
            case ast.BinOp():
                operands = ", ".join(map(self.scalar, [node.left, node.right]))
                op = f"{OPERATORS[type(node.op)]} {operands}"
            case ast.Call(func=ast.Name(id="ogt" | "oeq" as predicate)):
                operands = ", ".join(map(self.scalar, node.args))
                test = self.define(f"arith.cmpf {predicate}, {operands} : f64")
                return self.define(f"arith.uitofp {test} : i1 to f64")
            case _:
                op = f"{FUNCTIONS[node.func.id]} {', '.join(map(self.scalar, node.args))}"
        return self.define(f"{op} : f64")

    def define(self, op):
        self.lines.append(f"%{len(self.lines)} = {op}")
        return f"%{len(self.lines) - 1}"

    def __str__(self):
        loops = sorted(set(re.findall("[i-l]", str([*self.subscripts.values()]))))
        maps = [
            f"affine_map<({', '.join(loops)}) -> ({', '.join(s)})>"
            for s in self.subscripts.values()
        ]
        written = "".join(self.subscripts[self.output])
        kinds = ", ".join('"parallel"' if loop in written else '"reduction"' for loop in loops)
        inputs, type = self.names[:-1], self.types[self.output]
        return f"""
func.func @kernel({", ".join(f"%t{name}: {self.types[name]}" for name in self.names)}) -> {type} {{
  %new = tensor.empty() : {type}
  %r = linalg.generic {{indexing_maps = [{", ".join(maps)}], iterator_types = [{kinds}]}}
      ins({", ".join(f"%t{name}" for name in inputs)} : {", ".join(map(self.types.get, inputs))})
      outs({"%new" if self.output == "y" else f"%t{self.output}"} : {type}) attrs = {{sorted}} {{
  ^bb0({", ".join(f"%{name}: f64" for name in self.names)}):
    {" ".join(self.lines)}
    linalg.yield {self.result} : f64
  }} -> {type}
  return %r : {type}
}}"""

    def kernel(self):
        (op,) = sparse_opt.parse(str(self)).find_all(linalg.GenericOp)
        return op
