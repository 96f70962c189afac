"""The inputs of the tool benchmark. Each function gives MLIR text that grows with its argument."""

from __future__ import annotations

import random

_VECTOR = "tensor<?xf64, #sparse_tensor.encoding<{ map = (i) -> (i : compressed) }>>"
_EINSUMS = (
    "ij,j->i",
    "ij,i->j",
    "ik,kj->ij",
    "ij,ij->ij",
    "ij,ik,kj->ij",
    "ijk,k->ij",
    "ikl,kj,lj->ij",
    "i,i->",
)


def _function(name: str, parameters: str, lines: list[str], result: str = "") -> str:
    body = "".join(f"  {line}\n" for line in lines)
    return f"func.func @{name}({parameters}){result and f' -> {result}'} {{\n{body}}}\n"


def _generic(result: str, einsum: str, operands: dict[str, str], body: list[str]) -> list[str]:
    """The last of `operands`, which maps names to types, is the output."""
    subscripts = einsum.replace("->", ",").split(",")
    loops = sorted(set("".join(subscripts)))
    maps = ", ".join(f"affine_map<({', '.join(loops)}) -> ({', '.join(s)})>" for s in subscripts)
    kinds = ", ".join('"parallel"' if i in subscripts[-1] else '"reduction"' for i in loops)
    *inputs, output = operands
    types = ", ".join(operands[name] for name in inputs)
    return [
        f"{result} = linalg.generic {{indexing_maps = [{maps}], iterator_types = [{kinds}]}}",
        f"    ins({', '.join(inputs)} : {types}) outs({output} : {operands[output]}) {{",
        f"^bb0({', '.join(f'%x{n}: f64' for n in range(len(operands)))}):",
        *(f"  {line}" for line in body),
        f"}} -> {operands[output]}",
    ]


def _tensor(rng: random.Random, subscripts: str, sizes: dict[str, str], *, sparse: bool) -> str:
    shape = "".join(f"{sizes[i]}x" for i in subscripts)
    if not sparse:
        return f"tensor<{shape}f64>"
    formats = [rng.choice(("dense", "compressed")) for _ in subscripts[1:]] + ["compressed"]
    levels = ", ".join(f"{i} : {level}" for i, level in zip(subscripts, formats, strict=True))
    width = rng.choice((0, 32))
    encoding = f"map = ({', '.join(subscripts)}) -> ({levels}), posWidth = {width}"
    return f"tensor<{shape}f64, #sparse_tensor.encoding<{{ {encoding} }}>>"


def kernels(count: int) -> str:
    """Functions of one kernel each, that differ in subscripts, sizes and formats."""
    rng, functions = random.Random(0), []
    for number in range(count):
        einsum = rng.choice(_EINSUMS)
        *inputs, output = einsum.replace("->", ",").split(",")
        sizes = {i: rng.choice(("?", "16", "100", "512")) for i in "ijkl"}
        operands = {
            f"%t{n}": _tensor(rng, subscripts, sizes, sparse=n == 0 or subscripts == inputs[0])
            for n, subscripts in enumerate(inputs)
        }
        type = operands["%out"] = _tensor(rng, output, sizes, sparse=False)
        combine = rng.choice(("mulf", "addf")) if len(set(inputs)) == 1 else "mulf"
        body, term = [], "%x0"
        for n in range(1, len(inputs)):
            body.append(f"%p{n} = arith.{combine} {term}, %x{n} : f64")
            term = f"%p{n}"
        body += [f"%sum = arith.addf %x{len(inputs)}, {term} : f64", "linalg.yield %sum : f64"]
        lines = [*_generic("%r", einsum, operands, body), f"return %r : {type}"]
        parameters = ", ".join(f"{name}: {type}" for name, type in operands.items())
        functions.append(_function(f"kernel{number}", parameters, lines, type))
    return "".join(functions)


def spmv_copies(count: int) -> str:
    """So little to read, and to print, that the passes take nearly all the time."""
    csr = "#csr = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>\n"
    type = "tensor<32xf64>"
    operands = {"%a": "tensor<32x64xf64, #csr>", "%x": "tensor<64xf64>", "%y": type}
    body = ["%p = arith.mulf %x0, %x1 : f64", "%s = arith.addf %x2, %p : f64"]
    lines = _generic("%r", "ij,j->i", operands, [*body, "linalg.yield %s : f64"])
    parameters = ", ".join(f"{name}: {type}" for name, type in operands.items())
    lines.append(f"return %r : {type}")
    return csr + "".join(_function(f"spmv{n}", parameters, lines, type) for n in range(count))


def loops(ops: int) -> str:
    """Functions of ten small loops each."""
    parameters = "%m: memref<?xf64>, %p: memref<?xindex>, %n: index, %a0: f64"
    lines = ["%c0 = arith.constant 0 : index", "%c1 = arith.constant 1 : index"]
    for k in range(10):
        lines += [
            f"%a{k + 1} = scf.for %i = %c0 to %n step %c1 iter_args(%s = %a{k}) -> (f64) {{",
            "  %j = memref.load %p[%i] : memref<?xindex>",
            "  %k = arith.addi %j, %c1 : index",
            "  %v = memref.load %m[%k] : memref<?xf64>",
            "  %w = arith.mulf %v, %a0 : f64",
            "  %c = arith.cmpf ogt, %w, %s : f64",
            "  %t = arith.select %c, %w, %s : f64",
            "  memref.store %t, %m[%i] : memref<?xf64>",
            "  scf.yield %t : f64",
            "}",
        ]
    lines.append("return %a10 : f64")
    return "".join(_function(f"f{n}", parameters, lines, "f64") for n in range(ops // 94 + 1))


def constants(ops: int) -> str:
    """One chain of integer and one of float ops, each op with a constant of its own."""
    rng, lines = random.Random(0), []
    for n in range(ops // 4):
        lines += [
            f"%c{n} = arith.constant {rng.randrange(10**6)} : i64",
            f"%i{n + 1} = arith.{rng.choice(('addi', 'muli', 'xori'))} %i{n}, %c{n} : i64",
            f"%d{n} = arith.constant {rng.randrange(10**5) / 100} : f64",
            f"%x{n + 1} = arith.{rng.choice(('addf', 'mulf'))} %x{n}, %d{n} : f64",
        ]
    lines.append(f"return %i{ops // 4}, %x{ops // 4} : i64, f64")
    return _function("chain", "%i0: i64, %x0: f64", lines, "(i64, f64)")


def branches(count: int) -> str:
    """A row of branches on one condition."""
    lines = ["scf.if %c {", "  memref.store %x, %m[] : memref<f64>", "}"] * count
    return _function("branches", "%c: i1, %x: f64, %m: memref<f64>", [*lines, "return"])


def blocks(count: int) -> str:
    """A chain of blocks, each of which may leave for the last."""
    lines = ["cf.br ^b0(%x : i64)"]
    for n in range(count):
        lines += [
            f"^b{n}(%a{n}: i64):",
            f"%s{n} = arith.muli %a{n}, %x : i64",
            f"%c{n} = arith.cmpi slt, %s{n}, %x : i64",
            f"cf.cond_br %c{n}, ^b{n + 1}(%s{n} : i64), ^b{count}(%a{n} : i64)",
        ]
    return _function(
        "blocks", "%x: i64", [*lines, f"^b{count}(%r: i64):", "return %r : i64"], "i64"
    )


def operands(count: int) -> str:
    """One loop that carries many values, of which half are unused."""
    numbers, types = range(count), ", ".join(["i64"] * count)
    carried = ", ".join(f"%a{n} = %x" for n in numbers)
    lines = [
        f"%r:{count} = scf.for %i = %n to %m step %m iter_args({carried}) -> ({types}) {{",
        *(f"  %b{n} = arith.muli %a{n}, %x : i64" for n in range(0, count, 2)),
        f"  scf.yield {', '.join(f'%a{n}' if n % 2 else f'%b{n}' for n in numbers)} : {types}",
        "}",
        f"%t = tensor.from_elements {', '.join(f'%r#{n}' for n in numbers)} : tensor<{count}xi64>",
        f"return %t : tensor<{count}xi64>",
    ]
    return _function("operands", "%x: i64, %n: index, %m: index", lines, f"tensor<{count}xi64>")


def calls(count: int) -> str:
    """One function that calls many others, once each."""
    leaf = ["%y = arith.muli %x, %x : i64", "return %y : i64"]
    leaves = [_function(f"f{n}", "%x: i64", leaf, "i64") for n in range(count)]
    lines = [f"%x{n + 1} = call @f{n}(%x{n}) : (i64) -> i64" for n in range(count)]
    caller = _function("caller", "%x0: i64", [*lines, f"return %x{count} : i64"], "i64")
    return "".join(leaves).replace("func.func", "func.func private") + caller


def kernel_chain(count: int, type: str = _VECTOR) -> str:
    """One function of kernels, each of which scales what the last gave."""
    lines = []
    for n in range(count):
        body = ["%y = arith.mulf %x0, %s : f64", "linalg.yield %y : f64"]
        lines.append(f"%e{n} = tensor.empty(%n) : {type}")
        lines += _generic(f"%t{n + 1}", "i->i", {f"%t{n}": type, f"%e{n}": type}, body)
    lines.append(f"return %t{count} : {type}")
    return _function("chain", f"%t0: {type}, %s: f64, %n: index", lines, type)


def dense_chain(count: int) -> str:
    return kernel_chain(count, "tensor<?xf64>")
