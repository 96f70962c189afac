"""Kernels from einsum's subscripts, names of formats and a body, and ways to run them."""

import re

import numpy as np

import sparse_opt
from sparse_opt.interpreter import Entries, interpret
from sparse_opt.ir.diagnostics import reporting_to
from sparse_opt.notation.formats import encoding_named

TO_LOOPS = (
    "pre-sparsification-rewrite,"
    "sparse-legalize{{reorder-products={optimize} follow-entries={optimize}}},"
    "empty-tensor-to-alloc-tensor,sparse-copy-insertion,sparse-reinterpret-map,"
    "sparsification{{{options}}}"
)
CONSTANTS = {"zero": "0.0", "one": "1.0", "inf": "0x7FF0000000000000"}
DOT = "%m = arith.mulf %a, %b; %r = arith.addf %o, %m"


def region(arguments, op):
    typed = ", ".join(f"%{name}: f64" for name in arguments)
    return f"{{ ^bb0({typed}): %z = {op} : f64 sparse_tensor.yield %z : f64 }}"


def reduce(term, op, identity):
    return f"%r = sparse_tensor.reduce %o, {term}, {identity} : f64 {region('xy', f'{op} %x, %y')}"


def overlap(name, left, right, op):
    head = f"{name} = sparse_tensor.binary {left}, {right} : f64, f64 to f64"
    return f"{head} overlap = {region('xy', op)} left = {{}} right = {{}}"


def kernel(subscripts, formats, body, *, new=False, size="?"):
    """`body` has ops on f64 with `;` between them, from %a, %b, ... and the output's %o, to %r.

    The output is the last argument, unless it is `new`. A `|` separates the formats.
    """
    axes = re.split(",|->", subscripts)
    loops = sorted({*"".join(axes)})
    encodings = map(encoding_named, formats.split("|"), map(len, axes))
    types = [
        f"tensor<{f'{size}x' * len(letters)}f64{f', {encoding}' if encoding else ''}>"
        for letters, encoding in zip(axes, encodings, strict=True)
    ]
    names = [f"%t{n}" for n in range(len(axes))]
    maps = ", ".join(f"affine_map<({', '.join(loops)}) -> ({', '.join(a)})>" for a in axes)
    kinds = ", ".join('"parallel"' if loop in axes[-1] else '"reduction"' for loop in loops)
    lines = [f"%{name} = arith.constant {number} : f64" for name, number in CONSTANTS.items()]
    sized = axes[-1] if new and size == "?" else ""
    for loop in sized:
        n = next(n for n, letters in enumerate(axes) if loop in letters)
        lines.append(f"%axis_{loop} = arith.constant {axes[n].index(loop)} : index")
        lines.append(f"%size_{loop} = tensor.dim {names[n]}, %axis_{loop} : {types[n]}")
    sizes = ", ".join(f"%size_{loop}" for loop in sized)
    lines += [f"{names[-1]} = tensor.empty({sizes}) : {types[-1]}"] * new
    parameters = [*map("{}: {}".format, names, types)][: len(names) - new]
    elements = ", ".join(f"%{name}: f64" for name in [*"abcd"[: len(axes) - 1], "o"])
    ops = [op if ":" in op else f"{op} : f64" for op in body.split(";")]
    joined = "\n".join
    return f"""
func.func @main({", ".join(parameters)}) -> {types[-1]} {{
  {joined(lines)}
  %result = linalg.generic {{indexing_maps = [{maps}], iterator_types = [{kinds}]}}
    ins({", ".join(names[:-1])} : {", ".join(types[:-1])}) outs({names[-1]} : {types[-1]}) {{
  ^bb0({elements}):
    {joined(ops)}
    linalg.yield %r : f64
  }} -> {types[-1]}
  return %result : {types[-1]}
}}"""


def with_schedule(text, schedule):
    return text.replace("iterator_types", f"schedule = {schedule}, iterator_types")


def to_loops(text, *, optimize=True, options=""):
    module, said = sparse_opt.parse(text), []
    with reporting_to(said.append):
        sparse_opt.run_pipeline(module, TO_LOOPS.format(optimize=int(optimize), options=options))
    assert all(diagnostic.severity == "remark" for diagnostic in said), said
    return module


def result_of(module, arguments):
    return interpret(module, "main", arguments).results[0]


def dense(result):
    return result.toarray() if isinstance(result, Entries) else result


def check(text, arguments, expected, **how):
    """The kernel gives `expected` as it is written, and as loops."""
    for module in (sparse_opt.parse(text), to_loops(text, **how)):
        np.testing.assert_allclose(dense(result_of(module, arguments)), expected)
