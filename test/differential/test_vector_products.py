"""Random products, reductions and masks of vectors: interpreted, lowered, and by mlir-opt."""

import math
import random
import sys

import pytest
from support import mlir_opt, mlir_runner, needs_llvm, run_process
from test_lowering import lowered

import sparse_opt
from sparse_opt.interpreter import interpret

pytestmark = needs_llvm

KINDS = {
    "f32": ("add", "mul", "minnumf", "maxnumf", "minimumf", "maximumf"),
    "i32": ("add", "mul", "minui", "minsi", "maxui", "maxsi", "and", "or", "xor"),
}


def type_of(shape, element):
    return f"vector<{'x'.join([*map(str, shape), element])}>" if shape else element


class Program:
    def __init__(self, seed, *, masks):
        self.random, self.masks, self.lines = random.Random(seed), masks, []

    def define(self, text):
        self.lines.append(f"%v{len(self.lines)} = {text}")
        return f"%v{len(self.lines) - 1}"

    def literal(self, shape, element):
        if shape:
            return f"[{', '.join(self.literal(shape[1:], element) for _ in range(shape[0]))}]"
        number = (
            self.random.randint(0, 1) if element == "i1" else self.random.choice([-2, -1, 1, 3])
        )
        return str(float(number) if element[0] == "f" else number)

    def constant(self, shape, element):
        literal = self.literal(shape, element)
        literal = f"dense<{literal}>" if shape else literal
        return self.define(f"arith.constant {literal} : {type_of(shape, element)}")

    def show(self, op, type, space=None, passthru=""):
        if space and self.masks and self.random.random() < 0.6:
            mask = self.constant(space, "i1")
            op = f"vector.mask {mask}{passthru} {{ {op} }} : {type_of(space, 'i1')} -> {type}"
        self.lines.append(f"vector.print {self.define(op)} : {type}")

    def shape(self, least=1):
        return [self.random.randint(1, 3) for _ in range(self.random.randint(least, 3))]

    def contract(self, element, kind):
        roles = ["lr", *self.random.choices(["lr", "la", "ra", "lra"], k=self.random.randint(0, 3))]
        self.random.shuffle(roles)
        space = [self.random.randint(2, 3) for _ in roles]
        loops = [[n for n, role in enumerate(roles) if side in role] for side in "lra"]
        loops = [self.random.sample(own, len(own)) for own in loops]
        narrow = self.random.choice([element, {"f32": "f16", "i32": "i8"}[element]])
        elements = [narrow if self.masks else element] * 2 + [element]
        shapes = [[space[n] for n in own] for own in loops]
        dims = ", ".join(f"d{n}" for n in range(len(roles)))
        maps = [f"affine_map<({dims}) -> ({', '.join(f'd{n}' for n in own)})>" for own in loops]
        iterators = ['"parallel"' if "a" in role else '"reduction"' for role in roles]
        lhs, rhs, acc = map(type_of, shapes, elements)
        self.show(
            f"vector.contract {{indexing_maps = [{', '.join(maps)}], "
            f"iterator_types = [{', '.join(iterators)}], "
            f"kind = #vector.kind<{kind if self.masks else 'add'}>}} "
            f"{', '.join(map(self.constant, shapes, elements))} : {lhs}, {rhs} into {acc}",
            acc,
            space,
        )

    def multi_reduction(self, element, kind):
        shape = self.shape()
        dims = sorted(self.random.sample(range(len(shape)), self.random.randint(1, len(shape))))
        kept = [size for dim, size in enumerate(shape) if dim not in dims]
        operands = f"{self.constant(shape, element)}, {self.constant(kept, element)}"
        types = f"{type_of(shape, element)} to {type_of(kept, element)}"
        op = f"vector.multi_reduction <{kind}>, {operands} {dims} : {types}"
        self.show(op, type_of(kept, element), shape)

    def reduction(self, element, kind):
        lanes, start = self.constant([2], element), f", {self.constant([], element)}"
        operands = lanes + self.random.choice([start, ""])
        op = f"vector.reduction <{kind}>, {operands} : {type_of([2], element)} into {element}"
        self.show(op, element, [2])

    def outerproduct(self, element, kind):
        shape = self.shape()[:2]
        shapes = [shape[:1], shape[1:], shape][: self.random.randint(2, 3)]
        operands = ", ".join(self.constant(own, element) for own in shapes)
        types = ", ".join(type_of(own, element) for own in shapes[:2])
        op = f"vector.outerproduct {operands} {{kind = #vector.kind<{kind}>}} : {types}"
        self.show(op, type_of(shape, element), shapes[2:] and shape)

    def scan(self, element, kind):
        shape = self.shape(2)
        dim, inclusive = self.random.randrange(len(shape)), self.random.choice(["true", "false"])
        shapes = [shape, shape[:dim] + shape[dim + 1 :]]
        operands = ", ".join(self.constant(own, element) for own in shapes)
        types, name = [type_of(own, element) for own in shapes], f"%scan{len(self.lines)}"
        self.lines.append(
            f"{name}:2 = vector.scan <{kind}>, {operands} "
            f"{{inclusive = {inclusive}, reduction_dim = {dim}}} : {', '.join(types)}"
        )
        self.lines += [f"vector.print {name}#{n} : {type}" for n, type in enumerate(types)]

    def interleave(self, element, kind):
        shape, name = self.shape(), f"%halves{len(self.lines)}"
        doubled = [*shape[:-1], 2 * shape[-1]]
        half, whole = type_of(shape, element), type_of(doubled, element)
        pair = f"{self.constant(shape, element)}, {self.constant(shape, element)}"
        self.show(f"vector.interleave {pair} : {half} -> {whole}", whole)
        source = self.constant(doubled, element)
        self.lines.append(f"{name}:2 = vector.deinterleave {source} : {whole} -> {half}")
        self.lines += [f"vector.print {name}#{n} : {half}" for n in range(2)]

    def accesses(self, element, kind):
        buffer, zero = f"memref<2x3x{element}>", self.define("index.constant 0")
        at = self.define(f"memref.alloca() : {buffer}") + f"[{zero}, {zero}]"
        plain, turned = type_of([2, 3], element), type_of([3, 2], element)
        for masked in (False, self.masks):
            value = self.constant([2, 3], element)
            write = f"vector.transfer_write {value}, {at} : {plain}, {buffer}"
            if masked:
                write = f"vector.mask {self.constant([2, 3], 'i1')} {{ {write} }} : vector<2x3xi1>"
            self.lines.append(write)
        self.show(
            f"vector.transfer_read {at}, {self.constant([], element)} "
            f"{{permutation_map = affine_map<(i, j) -> (j, i)>}} : {buffer}, {turned}",
            turned,
            [2, 3],
            self.random.choice(["", f", {self.constant([3, 2], element)}"]),
        )
        row, lanes = (
            type_of([3], element),
            self.define("arith.constant dense<[2, 0, 1]> : vector<3xi32>"),
        )
        mask, others = self.constant([3], "i1"), self.constant([3], element)
        self.show(
            f"vector.gather {at}[{lanes}], {mask}, {others} "
            f": {buffer}, vector<3xi32>, vector<3xi1>, {row} into {row}",
            row,
            [3],
            self.random.choice(["", f", {self.constant([3], element)}"]),
        )

    def text(self, *makers, rounds):
        for make in makers * rounds:
            element = self.random.choice(list(KINDS))
            make(self, element, self.random.choice(KINDS[element]))
        return "\n".join(["func.func @main() {", *self.lines, "return }"])


IN_MLIR_OPT = (Program.contract, Program.reduction, Program.outerproduct, Program.interleave)


def sparse_run(text, *flags):
    program = "from sparse_opt.cli.run import main; raise SystemExit(main())"
    return run_process(sys.executable, "-c", program, "-", *flags, stdin=text)


def numbers(printed):
    """Zeros of either sign are alike, and so are all NaNs."""
    words = printed.translate(dict.fromkeys(map(ord, "(),"))).split()
    return [None if math.isnan(float(word)) else float(word) for word in words]


def test_lowered_code_prints_what_the_interpreter_does():
    makers = *IN_MLIR_OPT, Program.multi_reduction, Program.scan, Program.accesses
    text = Program(0, masks=True).text(*makers, rounds=15)
    expected = numbers(interpret(sparse_opt.parse(text)).printed)
    assert numbers(mlir_runner(str(lowered(text))).checked()) == expected


def test_masked_accesses_pass_the_checks_of_sparse_run():
    text = Program(2, masks=True).text(Program.accesses, Program.contract, rounds=4)
    expected = numbers(interpret(sparse_opt.parse(text)).printed)
    assert numbers(sparse_run(text).checked()) == expected


@pytest.mark.parametrize("flags", [[], ["--interpret"]])
def test_masked_tensors_run_and_index_division_is_checked(flags):
    text = """
    func.func @main(%n: index, %divisor: index) -> index {
      %start = index.constant 0
      %pad = arith.constant 9 : i32
      %v = arith.constant dense<[1, 2, 3, 4]> : vector<4xi32>
      %mask = vector.create_mask %n : vector<4xi1>
      %empty = tensor.empty(%n) : tensor<?xi32>
      %t = vector.mask %mask {
        vector.transfer_write %v, %empty[%start] {in_bounds = [true]} : vector<4xi32>, tensor<?xi32>
      } : vector<4xi1> -> tensor<?xi32>
      %r = vector.mask %mask {
        vector.transfer_read %t[%start], %pad {in_bounds = [true]} : tensor<?xi32>, vector<4xi32>
      } : vector<4xi1> -> vector<4xi32>
      vector.print %r : vector<4xi32>
      %quotient = index.ceildivu %n, %divisor
      return %quotient : index
    }
    """
    status, out, err = sparse_run(text, "--arg=3", "--arg=0", *flags)
    assert (status, out) == (1, "( 1, 2, 3, 9 )\n")
    assert "'index.ceildivu'" in err and "division by zero" in err


def test_the_interpreter_prints_what_mlir_opt_computes():
    text = Program(1, masks=False).text(
        *IN_MLIR_OPT, Program.multi_reduction, Program.scan, rounds=8
    )
    flags = [
        *(
            "--test-vector-scan-lowering",
            "--lower-vector-multi-reduction",
            "--convert-vector-to-scf",
        ),
        *("--convert-scf-to-cf", "--convert-vector-to-llvm", "--convert-to-llvm"),
    ]
    by_llvm = mlir_opt(*flags, "--reconcile-unrealized-casts", stdin=text).checked()
    expected = numbers(mlir_runner(by_llvm).checked())
    assert numbers(interpret(sparse_opt.parse(text)).printed) == expected


@pytest.mark.parametrize("operands", [(-7, 2), (7, 3), (0, 5)])
def test_index_ops_compute_what_they_do_in_mlir_opt(operands):
    names = "add sub mul divs divu ceildivs ceildivu floordivs rems remu maxs maxu mins minu"
    ops = [f"index.{name} %a, %b" for name in f"{names} shl shrs shru and or xor".split()]
    ops += ["index.casts %n : i8 to index", "index.castu %n : i8 to index", "index.sizeof"]
    lines = [f"%{n} = {op}\nvector.print %{n} : index" for n, op in enumerate(ops)]
    tests = [f"index.cmp {name}(%a, %b)" for name in ("eq", "ne", "slt", "sge", "ult", "ugt")]
    tests.append("index.bool.constant true")
    lines += [f"%t{n} = {op}\nvector.print %t{n} : i1" for n, op in enumerate(tests)]
    start = f"%a = index.constant {operands[0]}\n%b = index.constant {operands[1]}"
    text = "\n".join(
        ["func.func @main() {", start, "%n = index.casts %a : index to i8", *lines, "return }"]
    )
    flags = "--convert-vector-to-llvm", "--convert-to-llvm", "--reconcile-unrealized-casts"
    by_llvm = mlir_opt(*flags, stdin=text).checked()
    expected = mlir_runner(by_llvm).checked()
    assert interpret(sparse_opt.parse(text)).printed == expected
    assert mlir_runner(str(lowered(text))).checked() == expected
