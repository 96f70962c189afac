"""Small random functions of scalar ops, dense in the shapes that folders and patterns look for.

They stay clear of what mlir-opt folds wrongly: overflow flags on constants that wrap when combined,
round trips from index through a narrower type, and shifts of which only some elements are too far.
"""

import random

from sparse_opt.dialects import arith
from sparse_opt.ir import FloatAttr, FloatType

WIDTHS = {"i1": 1, "i8": 8, "i32": 32, "i64": 64, "index": 64}
FLOATS = {"f16": 16, "bf16": 16, "f32": 32, "f64": 64}
FLOAT_VALUES = [0.0, -0.0, 1.0, 1.0, -1.0, 2.0, 0.5, 2.5, -3.5, 0.1, 127.0, 300.0, 1e10]
FLOAT_VALUES += map(float, ("inf", "-inf", "nan"))

INTEGER_FAMILIES = [
    "addi subi",
    "addi subi muli",
    "andi ori xori",
    "muli divui divsi ceildivui ceildivsi floordivsi remui remsi",
    "shli shrui shrsi maxsi maxui minsi minui math.ipowi",
]
FLOAT_BINARY = "addf subf mulf divf remf maximumf minimumf maxnumf minnumf math.copysign math.powf"
FLOAT_UNARY = """absf acos acosh asin asinh atan atanh cbrt ceil cos cosh erf erfc exp exp2 expm1
    floor log log10 log1p log2 round roundeven rsqrt sin sinh sqrt tan tanh trunc"""


class Function:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.pick = self.random.choice
        self.shape = self.pick(["{}"] * 4 + ["vector<2x{}>", "tensor<2x{}>"])
        self.integer, self.float = self.pick(list(WIDTHS)), self.pick(list(FLOATS))
        self.family = self.pick(INTEGER_FAMILIES).split()
        self.constant_share = self.pick([0.2, 0.4, 0.9])
        self.has_flags = WIDTHS[self.integer] >= 32 and self.chance(0.4)
        self.arguments, self.lines, self.values, self.results = [], [], {}, []

    def chance(self, probability):
        return self.random.random() < probability

    def spell(self, type):
        return type if type.startswith("complex") else self.shape.format(type)

    def emit(self, text, *types):
        names = [f"%v{len(self.lines)}_{n}" for n in range(len(types))]
        self.lines.append(f"  {', '.join(names)} = {text}")
        for name, type in zip(names, types, strict=True):
            self.values.setdefault(type, []).append(name)
            self.results.append((name, type))
        return names[0]

    def literal(self, type):
        if type in FLOATS:
            return str(FloatAttr.of(self.pick(FLOAT_VALUES), FloatType(type))).split(" : ")[0]
        if type == "i1":
            return self.pick(["true", "false"])
        half = 1 << WIDTHS[type] - 1
        extremes = [] if self.has_flags else [half - 1, -half]
        return str(self.pick([0, 0, 1, 1, -1, -1, 2, 3, 7, -5, 24, 32, *extremes]))

    def constant(self, type):
        if type.startswith("complex"):
            parts = [f"{self.pick(['0.0', '-0.0', '1.0'])} : f32" for _ in range(2)]
            text = f"complex.constant [{', '.join(parts)}] : {type}"
        elif self.shape == "{}":
            text = f"arith.constant {self.literal(type)}" + f" : {type}" * (type != "i1")
        else:
            elements = [self.literal(type)] * 2
            if self.chance(0.3) and "shli" not in self.family:
                elements[1] = self.literal(type)
            text = f"arith.constant dense<[{', '.join(elements)}]> : {self.spell(type)}"
        self.lines.append(f"  %c{len(self.lines)} = {text}")
        return f"%c{len(self.lines) - 1}"

    def operand(self, type):
        known = self.values.setdefault(type, [])
        if known and self.chance(0.45):
            return known[-1]
        if self.chance(self.constant_share):
            return self.constant(type)
        if not known or self.chance(0.2):
            known.insert(0, f"%a{len(self.arguments)}")
            self.arguments.append(f"{known[0]}: {self.spell(type)}")
        return self.pick(known)

    def apply(self, name, type, arity, flags="", results=None, suffix=""):
        operands = ", ".join(self.operand(type) for _ in range(arity))
        name = name if "." in name else f"arith.{name}"
        self.emit(f"{name} {operands} {flags} : {self.spell(type)}{suffix}", *results or [type])

    def convert(self, name, source, target, flags=""):
        self.apply(name, source, 1, flags, [target], f" to {self.spell(target)}")

    def integer_op(self):
        name = self.pick(self.family)
        flagged = self.has_flags and WIDTHS[self.integer] >= 32 and name in FLAGS
        flags = f"overflow<{self.pick(FLAGS[name])}>" if flagged else ""
        self.apply(name, self.integer, 2, flags)

    def rare_integer_op(self):
        type = self.integer
        name = self.pick(["absi", "ctlz", "cttz", "ctpop", "addui", "mulsi", "mului"])
        if name == "addui":
            self.apply("addui_extended", type, 2, "", [type, "i1"], f", {self.spell('i1')}")
        elif name.startswith("mul"):
            # mlir-opt makes invalid IR of a signed product of index or i1 with 1.
            type = "i32" if type in ("index", "i1") else type
            self.apply(f"{name}_extended", type, 2, "", [type, type])
        else:
            self.apply(f"math.{name}", type, 1)

    def integer_cast(self):
        source, target = self.integer, self.pick([t for t in WIDTHS if t != self.integer])
        if target == "index" and source != "i64" and "index" in self.values:
            target = "i64"
        if "index" in (source, target):
            name = self.pick(["index_cast", "index_castui"])
        else:
            name = "trunci" if WIDTHS[target] < WIDTHS[source] else self.pick(["extsi", "extui"])
        for _ in range(self.pick([1, 2])):
            self.convert(name, source, target)
        self.integer = target

    def condition(self):
        predicate = self.pick([*arith.INTEGER_PREDICATES, *["eq", "ne"] * 3])
        self.apply(f"cmpi {predicate},", self.integer, 2, results=["i1"])

    def logic(self):
        self.apply(self.pick(["xori", "xori", "andi", "ori"]), "i1", 2)

    def select(self):
        type = self.integer
        operands = ", ".join(map(self.operand, ("i1", type, type)))
        self.emit(f"arith.select {operands} : {self.spell('i1')}, {self.spell(type)}", type)

    def float_op(self):
        flags = self.pick(["", "", "fastmath<fast>", "fastmath<nnan>"])
        if self.chance(0.3):
            self.apply("negf", self.float, 1, flags)
        else:
            self.apply(self.pick(FLOAT_BINARY.split()), self.float, 2, flags)

    def math_op(self):
        if self.chance(0.15):
            name = self.pick(["isnan", "isinf", "isfinite", "isnormal"])
            self.apply(f"math.{name}", self.float, 1, results=["i1"])
        else:
            self.apply(f"math.{self.pick(FLOAT_UNARY.split())}", self.float, 1)

    def float_cast(self):
        source = self.float
        self.float = self.pick([t for t in FLOATS if FLOATS[t] != FLOATS[source]])
        name = "extf" if FLOATS[self.float] > FLOATS[source] else "truncf"
        self.convert(name, source, self.float, self.pick(["", "fastmath<contract>"]))

    def mixed_cast(self):
        integer = self.integer.replace("index", "i64")
        name = self.pick(["sitofp", "uitofp", "sitofp", "uitofp", "fptosi", "fptoui", "bitcast"])
        if name == "bitcast":
            width = FLOATS[self.float]
            twins = ["f16", "bf16"] if width == 16 else [self.float, f"i{width}"]
            self.convert(name, *self.random.sample(twins, 2))
        elif name.endswith("fp"):
            self.convert(name, integer, self.float)
        else:
            self.convert(name, self.float, integer)

    def float_condition(self):
        # mlir-opt crashes on `true` and `false` after a conversion.
        predicate = self.pick(arith.FLOAT_PREDICATES[1:-1])
        self.apply(f"cmpf {predicate},", self.float, 2, results=["i1"])

    def complex_op(self):
        self.shape = "{}"
        name = self.pick(["add", "sub", "mul", "div", "neg", "conj", "re", "im", "create"])
        if name == "create":
            parts = f"{self.operand('f32')}, {self.operand('f32')}"
            self.emit(f"complex.create {parts} : complex<f32>", "complex<f32>")
        else:
            arity = 2 if name in ("add", "sub", "mul", "div") else 1
            results = ["f32"] if name in ("re", "im") else None
            # Without the flag mlir-opt's folds lose infinities and signs, and ours do not apply.
            flags = "fastmath<fast>" if arity == 2 else ""
            self.apply(f"complex.{name}", "complex<f32>", arity, flags, results)

    def text(self, name):
        theme = self.pick(THEMES)
        for _ in range(self.random.randint(2, 6)):
            self.pick(theme)(self)
        kept = [result for result in self.results[:-1] if self.chance(0.4)] + self.results[-1:]
        names, types = ", ".join(n for n, _ in kept), ", ".join(self.spell(t) for _, t in kept)
        head = f"func.func @{name}({', '.join(self.arguments)}) -> ({types}) {{"
        return "\n".join([head, *self.lines, f"  return {names} : {types}", "}"])


FLAGS = {
    **dict.fromkeys(("addi", "subi"), ("none", "nsw", "nsw")),
    **dict.fromkeys(("muli", "shli"), ("none", "nsw", "nuw", "nsw, nuw")),
}
THEMES = [
    [Function.integer_op],
    [Function.integer_op],
    [Function.integer_op, Function.rare_integer_op],
    [Function.integer_cast, Function.integer_cast, Function.integer_op, Function.condition],
    [Function.condition, Function.logic, Function.select],
    [Function.float_op],
    [Function.math_op],
    [Function.float_cast, Function.mixed_cast, Function.float_condition],
    [Function.complex_op],
]


def random_function(seed):
    return Function(seed).text(f"seed{seed}")
