"""The scalar table gives what LLVM's compiled code does, on one program with a loop for each op."""

import cmath
import itertools
import random

import pytest
from support import mlir_opt, mlir_runner, needs_llvm

import sparse_opt
from sparse_opt.dialects import arith, complex
from sparse_opt.dialects.scalar_table import TABLE, Undefined, evaluator
from sparse_opt.dialects.scalar_table.rows import fitter, from_bits, to_bits
from sparse_opt.ir import ComplexType, FloatType, index, registry

LOWERING = [
    "--convert-complex-to-standard",
    "--arith-expand",
    "--convert-math-to-funcs",
    "--convert-math-to-llvm=approximate-log1p=false",
    "--convert-math-to-libm",
    "--convert-scf-to-cf",
    "--convert-vector-to-llvm",
    "--convert-to-llvm",
    "--reconcile-unrealized-casts",
]
SAMPLES = 40
FLOATS = [0.0, -0.0, 1.0, -1.0, 0.5, 2.5, -3.5, 0.1, 100.7, 3e4, 1e-6, 1e30]
FLOATS += map(float, ("inf", "-inf", "nan"))
COMPLEXES = [1 + 2j, -0.5 + 0.25j, 3 - 1j, -2 - 0.75j, 0.01 + 0.02j, 1.5j, 2 + 0j]
COMPLEX = "complex<f32>"
# The order of their roundings, or the zero that they choose, is left open.
INEXACT = ("math.fpowi", "math.expm1", "arith.maxnumf", "arith.minnumf", "complex.")
# LLVM cannot lower these for a CPU, or, for clampf, swaps the bounds.
UNRUNNABLE = {
    "arith.scaling_extf",
    "arith.scaling_truncf",
    "math.isinf",
    "math.isnormal",
    "complex.bitcast",
    "math.clampf",
}


def uniform(base, types, arity):
    for name in TABLE:
        if issubclass(registry.find_op(name), base):
            yield from ((name, [type] * arity, type) for type in types)


def cases():
    """(name and keywords, operand types, text after the colon)"""
    integers, floats = ["i8", "i32", "i64"], ["f32", "f64"]
    yield from uniform(arith.IntegerUnaryOp, integers, 1)
    yield from uniform(arith.IntegerBinaryOp, integers, 2)
    yield from uniform(arith.ExtendedProductOp, integers, 2)
    yield from uniform(arith.FloatUnaryOp, floats, 1)
    yield from uniform(arith.FloatBinaryOp, floats, 2)
    yield from uniform((complex.ComplexUnaryOp, complex.ComplexToRealOp), [COMPLEX], 1)
    yield from uniform((complex.ComplexBinaryOp, complex.ComplexComparisonOp), [COMPLEX], 2)
    for names, type, arity in [
        ("arith.addi arith.muli arith.maxsi arith.minui arith.xori", "i1", 2),
        ("arith.addf arith.mulf arith.divf math.powf", "f16", 2),
        ("math.isnan math.isfinite math.sincos", "f32", 1),
        ("math.fma", "f64", 3),
    ]:
        yield from ((name, [type] * arity, type) for name in names.split())
    for predicate, type in itertools.product(arith.INTEGER_PREDICATES, ["i1", "i8"]):
        yield f"arith.cmpi {predicate},", [type] * 2, type
    yield from ((f"arith.cmpf {p},", ["f32"] * 2, "f32") for p in arith.FLOAT_PREDICATES)
    for names, source, target in [
        ("extsi extui", "i1", "i8"),
        ("extsi extui", "i8", "i64"),
        ("trunci", "i64", "i8"),
        ("index_cast index_castui", "i8", "index"),
        ("index_cast index_castui", "index", "i32"),
        ("sitofp uitofp", "i64", "f32"),
        ("fptosi fptoui", "f64", "i8"),
        ("extf", "f16", "f32"),
        ("truncf", "f64", "f32"),
        ("truncf", "f32", "f16"),
        ("bitcast", "f32", "i32"),
    ]:
        yield from ((f"arith.{n}", [source], f"{source} to {target}") for n in names.split())
    yield "arith.addui_extended", ["i8", "i8"], "i8, i1"
    yield "arith.select", ["i1", "f32", "f32"], "f32"
    yield "math.fpowi", ["f64", "i8"], "f64, i8"
    yield "complex.powi", [COMPLEX, "i3"], f"{COMPLEX}, i3"
    yield "complex.create", ["f32", "f32"], COMPLEX


def numbers(type):
    if isinstance(type, ComplexType | FloatType):
        pool = COMPLEXES if isinstance(type, ComplexType) else FLOATS
    else:
        half = 1 << type.width - 1
        pool = [0, 1, -1, 2, 3, 7, -5, 100, half - 1, half, half // 3]
    return list(map(fitter(type), pool))


def from_word(name, type):
    """IR that turns the i64 `%name_word` into `%name`."""
    if isinstance(type, ComplexType):
        return [
            f"{name}_re_word = arith.bitcast {name}_word : i64 to i64",
            f"{name}_im_word = arith.shrui {name}_word, %half : i64",
            *from_word(f"{name}_re", type.element),
            *from_word(f"{name}_im", type.element),
            f"{name} = complex.create {name}_re, {name}_im : {type}",
        ]
    return [
        f"{name}_bits = {resize('trunci', type)} {name}_word : i64 to i{type.width}",
        f"{name} = {reinterpret(type)} {name}_bits : i{type.width} to {type}",
    ]


def to_word(name, type):
    if isinstance(type, ComplexType):
        return [
            f"{name}_re = complex.re {name} : {type}",
            f"{name}_im = complex.im {name} : {type}",
            *to_word(f"{name}_re", type.element),
            *to_word(f"{name}_im", type.element),
            f"{name}_high = arith.shli {name}_im_word, %half : i64",
            f"{name}_word = arith.ori {name}_high, {name}_re_word : i64",
        ]
    return [
        f"{name}_bits = {reinterpret(type)} {name} : {type} to i{type.width}",
        f"{name}_word = {resize('extui', type)} {name}_bits : i{type.width} to i64",
    ]


def resize(cast, type):
    return f"arith.{cast if type.width < 64 else 'bitcast'}"


def reinterpret(type):
    return "arith.index_cast" if type is index else "arith.bitcast"


class Case:
    def __init__(self, head, operand_types, signature, flags=""):
        names = [f"%x{n}" for n in range(len(operand_types))]
        self.text = f"{head} {', '.join(names)} {flags} : {signature}"
        arguments = ", ".join(map("{}: {}".format, names, operand_types))
        module = sparse_opt.parse(f"func.func @f({arguments}) {{\n{self.text}\nreturn\n}}")
        self.op = module.walk()[2]
        points = list(itertools.product(*map(numbers, self.op.operand_types)))
        random.Random(self.text).shuffle(points)
        self.expected = list(itertools.islice(self.defined(points), SAMPLES))

    def defined(self, points):
        evaluate = evaluator(self.op)
        for point in points:
            try:
                found = evaluate(*point)
            except Undefined:
                continue
            if not self.faults_in_llvm(point):
                yield point, found if isinstance(found, tuple) else (found,)

    def faults_in_llvm(self, point):
        return self.op.name == "arith.remsi" and point[1] == -1

    def loop(self, start):
        """IR that prints the results for each of this case's rows of `%table`."""
        op = self.op
        lines = [
            f"%from{start} = arith.constant {start} : index",
            f"%to{start} = arith.constant {start + len(self.expected)} : index",
            f"scf.for %row = %from{start} to %to{start} step %c1 {{",
        ]
        for n, type in enumerate(op.operand_types):
            lines.append(f"%x{n}_word = memref.load %table[%row, %c{n}] : memref<?x3xi64>")
            lines += from_word(f"%x{n}", type)
        lines.append(f"{', '.join(f'%y{n}' for n in range(len(op.results)))} = {self.text}")
        for n, type in enumerate(op.result_types):
            lines += [*to_word(f"%y{n}", type), f"vector.print %y{n}_word : i64"]
        return [*lines, "}"]

    def rows(self):
        for point, _ in self.expected:
            yield [*map(to_bits, point, self.op.operand_types), 0, 0][:3]

    def agrees(self, ours, bits, type):
        theirs = from_bits(bits, type)
        if to_bits(ours, type) == bits or (cmath.isnan(ours) and cmath.isnan(theirs)):
            return True
        return self.op.name.startswith(INEXACT) and theirs == pytest.approx(ours, 1e-4, 1e-6)


def program(all_cases):
    rows, loops = [], []
    for case in all_cases:
        loops += case.loop(len(rows))
        rows += case.rows()
    type = f"memref<{len(rows)}x3xi64>"
    return "\n".join(
        [
            f"memref.global constant @operands : {type} = dense<{rows}>",
            "func.func @main() {",
            *(f"%c{n} = arith.constant {n} : index" for n in range(3)),
            "%half = arith.constant 32 : i64",
            f"%global = memref.get_global @operands : {type}",
            f"%table = memref.cast %global : {type} to memref<?x3xi64>",
            *loops,
            "return\n}",
        ]
    )


@needs_llvm
def test_table_agrees_with_compiled_code():
    all_cases = [Case(*case) for case in cases()]
    assert {case.op.name for case in all_cases} == TABLE.keys() - UNRUNNABLE
    lowered = mlir_opt(*LOWERING, stdin=program(all_cases)).checked()
    words = (int(word) % 2**64 for word in mlir_runner(lowered).checked().split())
    wrong = []
    for case in all_cases:
        for point, results in case.expected:
            for ours, type in zip(results, case.op.result_types, strict=True):
                if not case.agrees(ours, bits := next(words), type):
                    wrong.append(f"{case.text} at {point}: {ours}, not {from_bits(bits, type)}")
    assert not wrong, "\n".join(wrong)
    assert next(words, None) is None
