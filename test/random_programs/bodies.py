"""Random scalar expressions over all ops of arith and math, and the common ones of complex.

Compiled code may round differently, fuse a product with a sum, drop the sign of a zero, and take
an absent entry times NaN for zero. So each value has a grade, and each op takes only the grades
with which none of that can change its result by more than rounding does.
"""

import re
from enum import IntEnum
from typing import NamedTuple


class Grade(IntEnum):
    PLAIN = 0
    """A small multiple of a half, and no negative zero."""
    EXACT = 1
    """Of modest size, and never rounded."""
    ROUNDED = 2
    """Finite and of modest size."""
    WILD = 3
    """Any integer; a float that may be infinite or NaN."""


PLAIN, EXACT, ROUNDED, WILD = Grade

BOOL = ("i1",)
INTEGERS = ("i8", "i16", "i32", "i64")
BITS = BOOL + INTEGERS
FLOATS = ("f32", "f64", "f32", "f64", "f16")
COMPLEX = ("complex<f32>", "complex<f64>")
ANY = BITS + FLOATS + COMPLEX


class Value(NamedTuple):
    name: str
    type: object
    grade: Grade = PLAIN

    def __str__(self):
        return self.name


class Rule(NamedTuple):
    """In `text`, `$T` is one of `types`, and `$U` one of `others`. `$exact` is an operand of that
    grade and type T, and `$exact.U` one of type U. `$same` has the grade asked of the result, and
    the other operands are in `_GUARDS`."""

    types: tuple
    gives: Grade
    text: str
    others: tuple = ANY
    weight: int = 1


def _rules(types, gives, operands, others=ANY, weight=1, **dialects):
    return [
        Rule(types, gives, f"{dialect}.{name} {operands}", others, weight)
        for dialect, names in dialects.items()
        for name in names.split()
    ]


_INTEGER_RULES = [
    *_rules(BITS, EXACT, "$same, $same : $T", weight=8, arith="addi subi"),
    *_rules(BITS, EXACT, "$same, $same : $T", weight=3, arith="andi ori xori"),
    *_rules(BITS, PLAIN, "$same, $same : $T", arith="maxsi minsi maxui minui"),
    *_rules(BITS, EXACT, "$plain, $plain : $T", weight=4, arith="muli"),
    *_rules(BITS, WILD, "$wild, $wild : $T", weight=12, arith="muli"),
    *_rules(INTEGERS, EXACT, "$same, $divisor : $T", arith="divsi ceildivsi floordivsi remsi"),
    *_rules(INTEGERS, WILD, "$wild, $divisor : $T", arith="divui ceildivui remui"),
    *_rules(INTEGERS, WILD, "$wild, $count : $T", arith="shli shrsi shrui", math="ipowi"),
    *_rules(INTEGERS, PLAIN, "$same : $T", math="absi"),
    *_rules(INTEGERS, WILD, "$wild : $T", math="ctlz cttz ctpop"),
    *_rules(INTEGERS, WILD, "$wild, $wild : $T", arith="mulsi_extended mului_extended"),
    *_rules(INTEGERS, WILD, "$wild, $wild : $T, i1", arith="addui_extended"),
    *_rules(INTEGERS, PLAIN, "$positive.U : $U to $T", FLOATS, arith="fptoui"),
    *_rules(("i32", "i64"), WILD, "$wild.U : $U to $T", ("i1", "i8", "i16"), arith="extui"),
    *_rules(("i32", "i64"), WILD, "$wild.U : $U to $T", ("index",), arith="index_castui"),
    *_rules(("index",), WILD, "$wild, $wild : $T", arith="addi subi muli"),
    Rule(("i32",), WILD, "arith.bitcast $plain.U : $U to $T", ("f32",)),
]
_FLOAT_RULES = [
    *_rules(FLOATS, EXACT, "$same, $same : $T", weight=12, arith="addf subf"),
    *_rules(FLOATS, EXACT, "$plain, $plain : $T", weight=8, arith="mulf"),
    *_rules(FLOATS, ROUNDED, "$rounded, $rounded : $T", weight=20, arith="mulf"),
    *_rules(FLOATS, ROUNDED, "$rounded, $rounded, $same : $T", weight=2, math="fma"),
    *_rules(FLOATS, PLAIN, "$same, $same : $T", arith="maximumf minimumf maxnumf minnumf"),
    *_rules(FLOATS, PLAIN, "$same : $T", weight=2, math="absf"),
    *_rules(FLOATS, EXACT, "$same : $T", weight=3, arith="negf"),
    *_rules(FLOATS, EXACT, "$exact : $T", math="ceil floor round roundeven trunc"),
    *_rules(FLOATS, EXACT, "$same, $plain : $T", math="copysign"),
    *_rules(FLOATS, EXACT, "$exact, $divisor : $T", arith="remf"),
    *_rules(FLOATS, EXACT, "$exact to [$negative, $positive] : $T", math="clampf"),
    *_rules(FLOATS, ROUNDED, "$same, $divisor : $T", weight=2, arith="divf"),
    *_rules(FLOATS, ROUNDED, "$exact : $T", math="sin cos sincos tanh atan asinh erf erfc cbrt"),
    *_rules(FLOATS, ROUNDED, "$plain : $T", math="exp exp2 expm1 sinh cosh tan"),
    *_rules(FLOATS, ROUNDED, "$positive : $T", math="sqrt log1p"),
    *_rules(FLOATS, ROUNDED, "$plain, $plain : $T", math="atan2"),
    *_rules(FLOATS, ROUNDED, "$plain, $count.U : $T, $U", ("i32",), math="fpowi"),
    *_rules(FLOATS, WILD, "$exact, $plain : $T", weight=2, arith="divf remf"),
    *_rules(FLOATS, WILD, "$exact : $T", math="sqrt log log2 log10 log1p asin acos acosh atanh"),
    *_rules(FLOATS, WILD, "$plain : $T", math="rsqrt"),
    *_rules(FLOATS, WILD, "$plain, $plain : $T", math="powf"),
    *_rules(FLOATS, PLAIN, "$count.U : $U to $T", INTEGERS, arith="uitofp"),
    Rule(("f32",), EXACT, "arith.scaling_extf $plain.U, $scale : $U, $T to $T", ("f16",)),
    Rule(("f16",), EXACT, "arith.scaling_truncf $plain.U, $scale.U : $U, $U to $T", ("f32",)),
    *_rules(("f32", "f64"), PLAIN, "$plain.U : $U to $T", ("bf16",), arith="extf"),
]
_COMPLEX_RULES = [
    *_rules(COMPLEX, EXACT, "$exact, $exact : $T", weight=2, complex="add sub"),
    *_rules(COMPLEX, ROUNDED, "$rounded, $rounded : $T", weight=4, complex="add sub mul"),
    *_rules(COMPLEX, ROUNDED, "$rounded, $divisor : $T", complex="div"),
    *_rules(COMPLEX, EXACT, "$exact : $T", complex="neg conj"),
    *_rules(COMPLEX, ROUNDED, "$plain : $T", complex="exp expm1 sin cos tan tanh sign"),
    Rule(COMPLEX[:1], PLAIN, "complex.create $plain.U, $plain.U : $T", ("f32",)),
    Rule(COMPLEX[1:], PLAIN, "complex.create $plain.U, $plain.U : $T", ("f64",)),
    *_rules(("f32",), ROUNDED, "$rounded.U : $U", COMPLEX[:1], complex="abs re im"),
    *_rules(("f64",), ROUNDED, "$rounded.U : $U", COMPLEX[1:], complex="abs re im"),
]
_CMPI = "eq ne slt sle sgt sge ult ule ugt uge"
_CMPF = "oeq one olt ole ogt oge ord ueq une ult ule ugt uge uno true false"
_TESTS = [
    *(
        Rule(BOOL, PLAIN, f"arith.cmpi {p}, $wild.U, $wild.U : $U", (*BITS, "index"), 2)
        for p in _CMPI.split()
    ),
    *(Rule(BOOL, PLAIN, f"arith.cmpf {p}, $exact.U, $exact.U : $U", FLOATS) for p in _CMPF.split()),
    *_rules(BOOL, PLAIN, "$wild.U : $U", FLOATS, math="isnan isinf isfinite"),
    *_rules(BOOL, PLAIN, "$exact.U : $U", FLOATS, math="isnormal"),
    *_rules(BOOL, PLAIN, "$exact.U, $exact.U : $U", COMPLEX, complex="eq neq"),
    Rule(ANY, PLAIN, "arith.select $plain.U, $same, $same : $T", BOOL, weight=6),
]
RULES = _INTEGER_RULES + _FLOAT_RULES + _COMPLEX_RULES + _TESTS
_TWO_RESULTS = {
    "arith.mulsi_extended",
    "arith.mului_extended",
    "arith.addui_extended",
    "math.sincos",
}


def _width(type):
    return int(re.search(r"\d+", type)[0])


def _is_float(type):
    return type in (*FLOATS, "bf16")


def _part_of(type):
    return type.removeprefix("complex<").removesuffix(">")


def literal(number, type):
    """The op that makes a constant."""
    if type in COMPLEX:
        parts = (f"{float(x)} : {_part_of(type)}" for x in (number.real, number.imag))
        return f"complex.constant [{', '.join(parts)}] : {type}"
    if type in BOOL:
        return f"arith.constant {'true' if number else 'false'}"
    return f"arith.constant {float(number) if _is_float(type) else int(number)} : {type}"


class Body:
    """Writes the ops of a kernel's region, from the result down to the `leaves`."""

    def __init__(self, function, leaves, loop_count):
        self.function, self.rng, self.loop_count = function, function.rng, loop_count
        self.leaves, self.unused = leaves, list(leaves)
        self.computed = []
        self.lines = []
        self.favours_common_ops = self.rng.random() < 0.4

    def emit(self, text, type, grade=PLAIN):
        name = self.function.new_name()
        op = text.split()[0]
        if op in _TWO_RESULTS:
            self.lines.append(f"{name}:2 = {text}")
            return Value(f"{name}#{0 if 'addui' in op else self.rng.randrange(2)}", type, grade)
        self.lines.append(f"{name} = {text}")
        return Value(name, type, grade)

    def constant(self, number, type):
        if self.rng.random() < 0.5:
            return self.function.emit(literal(number, type), type)
        return self.emit(literal(number, type), type)

    def expression(self, type, grade, depth):
        rules = [rule for rule in RULES if type in rule.types and rule.gives <= grade]
        if self.function.is_everyday:
            rules = [rule for rule in rules if re.match(r"\w+\.(add|sub|mul)[fi]? ", rule.text)]
        if not rules or depth <= 0:
            return self._leaf(type, grade)
        if type in ANY[1:] and self.rng.random() < 0.06:
            source = self.expression(self.rng.choice(ANY), min(grade, EXACT), depth)
            return self.cast(source, type)
        weights = [rule.weight for rule in rules] if self.favours_common_ops else None
        (rule,) = self.rng.choices(rules, weights)
        types = {"T": type, "U": self.rng.choice(rule.others)}

        def fill(hole):
            kind, of = hole[1], types[hole[2] or "T"]
            return str(types.get(kind) or self._operand(kind, of, grade, depth))

        self.computed.append(self.emit(re.sub(r"\$(\w+)(?:\.(U))?", fill, rule.text), type, grade))
        return self.computed[-1]

    def _operand(self, kind, type, grade, depth):
        depth -= self.rng.choice([1, 1, 2])
        if kind in _GUARDS:
            return _GUARDS[kind](self, type, depth)
        return self.expression(type, grade if kind == "same" else Grade[kind.upper()], depth)

    def _leaf(self, type, grade):
        def fitting(values):
            most = {True: grade, False: min(grade, EXACT)}  # A cast may round, or overflow.
            return [value for value in values if value.grade <= most[value.type == type]]

        if (unused := fitting(self.unused)) and self.rng.random() < 0.9:
            self.unused.remove(leaf := self.rng.choice(unused))
            return self.cast(leaf, type)
        if self.loop_count and grade >= EXACT and self.rng.random() < 0.15:
            loop = self.rng.randrange(self.loop_count)
            return self.cast(self.emit(f"linalg.index {loop} : index", "index", EXACT), type)
        if (known := fitting(self.leaves + self.computed)) and self.rng.random() < 0.6:
            return self.cast(self.rng.choice(known), type)
        if type in ANY and self.rng.random() < 0.25:
            return self.function.argument(type)
        return self.constant(self.rng.choice([0, 0, 1, 1, 2, 3, -1, -2]), type)

    def cast(self, value, to):
        """Keeps the grade of a value that is EXACT or PLAIN."""
        source = value.type

        def op(name):
            return self.emit(f"arith.{name} {value} : {source} to {to}", to, value.grade)

        def through(type):
            return self.cast(self.cast(value, type), to)

        if source == to:
            return value
        if source in COMPLEX:
            part = f"complex.{self.rng.choice(['re', 'im'])} {value} : {source}"
            return self.cast(self.emit(part, _part_of(source), value.grade), to)
        if to in COMPLEX:
            part = self.cast(value, _part_of(to))
            return self.emit(f"complex.create {part}, {part} : {to}", to, value.grade)
        if "index" in (source, to):
            return op("index_cast") if {source, to} & {*INTEGERS} else through("i32")
        if _is_float(source) and not _is_float(to):
            may_not_fit = to in BOOL or (to == "i8" and value.grade > PLAIN)
            return through("i32") if may_not_fit else op("fptosi")
        if _is_float(to) and not _is_float(source):
            return op("uitofp" if source in BOOL else "sitofp")
        if _width(source) == _width(to):
            return through("f32")
        if _is_float(to):
            return op("extf" if _width(to) > _width(source) else "truncf")
        return op("extsi" if _width(to) > _width(source) else "trunci")

    def divisor(self, type, depth):
        """Neither 0 nor -1."""
        if type in COMPLEX or self.rng.random() < 0.5:
            return self.constant(self.rng.choice([1, 2, 3, -2]), type)
        if type in INTEGERS:
            return self.emit(
                f"arith.addi {self.count(type, depth)}, {self.constant(1, type)} : {type}", type
            )
        return self.emit(
            f"arith.addf {self.positive(type, depth)}, {self.constant(1, type)} : {type}", type
        )

    def count(self, type, depth):
        """From 0 to 3."""
        if self.rng.random() < 0.5:
            return self.constant(self.rng.randrange(4), type)
        bits = self.expression(type, WILD, depth)
        return self.emit(f"arith.andi {bits}, {self.constant(3, type)} : {type}", type)

    def positive(self, type, depth):
        return self.emit(f"math.absf {self.expression(type, PLAIN, depth)} : {type}", type)

    def negative(self, type, _):
        return self.constant(self.rng.choice([0, -1]), type)

    def scale(self, type, _):
        return self.constant(self.rng.choice([1, 3]), type)


_GUARDS = {
    guard.__name__: guard
    for guard in (Body.divisor, Body.count, Body.positive, Body.negative, Body.scale)
}
