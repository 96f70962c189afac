"""linalg ops, and the passes on them, print what mlir-opt prints."""

import random

import pytest
from support import ROOT, SPLIT, assert_same_as_llvm, needs_llvm

from sparse_opt.dialects.linalg import catalogue, families  # noqa: F401 - it registers the ops
from sparse_opt.ir import registry

pytestmark = needs_llvm


def tensor(shape, element="f32"):
    return f"tensor<{''.join(f'{size}x' for size in shape)}{element}>"


def call_of(name, types, attributes=""):
    *inputs, output = types
    names = [f"%a{n}" for n in range(len(types))]
    arguments = ", ".join(f"{name}: {type}" for name, type in zip(names, types, strict=True))
    return f"""func.func @f({arguments}) -> {output} {{
      %0 = {name} {attributes} ins({", ".join(names[:-1])} : {", ".join(inputs)})
          outs({names[-1]} : {output}) -> {output}
      return %0 : {output}
    }}"""


def each_named_op():
    for name, kind in registry.OPS.items():
        if issubclass(kind, families.FunctionOp):
            element = "i32" if "unsigned" in name else "f32"
            types = [tensor("??", element)] * (families.arity(kind.function) + 1)
            yield call_of(name, [tensor("??", "i1"), *types[1:]] if "select" in name else types)
        elif kind is families.FillRng2DOp:
            yield call_of(name, ["f64", "f64", "i32", tensor("??")])
        elif issubclass(kind, families.EinsumOp):
            *inputs, output = kind.subscripts
            types = [tensor("?" * len(letters), "i8") if letters else "i32" for letters in inputs]
            steps = ""
            if issubclass(kind, families.WindowOp):
                axes = sum(axis in kind.loops for axis in "DHW")
                steps = f"""{{strides = dense<{[2, 3, 4][:axes]}> : tensor<{axes}xi64>,
                    dilations = dense<{[5, 6, 7][:axes]}> : tensor<{axes}xi64>}}"""
            yield call_of(name, [*types, tensor("?" * len(output), "i32")], steps)


@pytest.mark.parametrize("flags", [["--mlir-print-op-generic"], ["--linalg-generalize-named-ops"]])
def test_every_named_op(flags):
    assert_same_as_llvm(SPLIT.join(each_named_op()), *flags)


class KernelChain:
    """A random function in which each dense kernel reads earlier results."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.size = self.random.choice(["4", "4", "?"])
        self.lines = [
            "%s = arith.constant 2.0 : f32",
            f"%k = arith.constant dense<3.0> : {tensor('44')}",
        ]
        self.values = {"%v": 1, "%m": 2, "%n": 2} | ({"%k": 2} if self.size == "4" else {})
        for number in range(self.random.randint(2, 4)):
            self.add_kernel(f"%r{number}")

    def type(self, value):
        return tensor(self.size * self.values[value])

    def add_kernel(self, name):
        pick = self.random
        earlier = list(self.values)
        inputs = [earlier[-1], *pick.choices(earlier, k=pick.randint(0, 2))]
        output = pick.choice(["%m", "%n", "%m", "%v"])
        if self.values[output] == 1:
            inputs.append("%n")
        operands = [*inputs, output]
        subscripts = [pick.sample("ij", self.values[value]) for value in operands]
        maps = ", ".join(f"affine_map<(i, j) -> ({', '.join(s)})>" for s in subscripts)
        kinds = ", ".join('"parallel"' if i in subscripts[-1] else '"reduction"' for i in "ij")
        arguments = [f"%x{n}" for n in range(len(operands))]
        reads = arguments[:-1] + (arguments[-1:] if output == "%v" or pick.random() < 0.2 else [])
        body = [f"%y = arith.mulf {reads[-1]}, {pick.choice([*reads, '%s'])} : f32"]
        other = reads[0]
        if pick.random() < 0.3:
            other = "%f"
            body += [
                f"%i = linalg.index {pick.randint(0, 1)} : index",
                "%w = arith.index_cast %i : index to i32",
                "%f = arith.sitofp %w : i32 to f32",
            ]
        self.lines += [
            f"{name} = linalg.generic {{indexing_maps = [{maps}], iterator_types = [{kinds}]}}",
            f"ins({', '.join(inputs)} : {', '.join(map(self.type, inputs))})",
            f"outs({output} : {self.type(output)}) {{",
            f"^bb0({', '.join(f'{argument}: f32' for argument in arguments)}):",
            *body,
            f"%z = arith.addf %y, {other} : f32",
            f"linalg.yield %z : f32 }} -> {self.type(output)}",
        ]
        self.values[name] = self.values[output]

    def __str__(self):
        last = list(self.values)[-1]
        arguments = ", ".join(f"{name}: {self.type(name)}" for name in ("%v", "%m", "%n"))
        head = f"func.func @f({arguments}) -> {self.type(last)} {{"
        return "\n".join([head, *self.lines, f"return {last} : {self.type(last)} }}"])


def test_fusion_of_random_chains():
    chains = (str(KernelChain(seed)) for seed in range(40))
    assert_same_as_llvm(SPLIT.join(chains), "--linalg-fuse-elementwise-ops")


@pytest.mark.parametrize(
    ("file", "flag"),
    [
        ("dialects/linalg/syntax", "--mlir-print-op-generic"),
        ("dialects/linalg/syntax", "--verify-each"),
        ("dialects/linalg/canonicalize", "--canonicalize"),
        ("transforms/convert_linalg_to_loops/loops", "--convert-linalg-to-loops"),
        ("transforms/linalg_fuse_elementwise_ops/fusion", "--linalg-fuse-elementwise-ops"),
        ("transforms/pre_sparsification_rewrite/rewrites", "--pre-sparsification-rewrite"),
    ],
)
def test_lit_input(file, flag):
    assert_same_as_llvm((ROOT / "test" / f"{file}.mlir").read_text(), flag)
