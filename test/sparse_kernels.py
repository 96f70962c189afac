"""Kernels over tensors whose sizes are all 4, from a line of subscripts and levels."""

import re


def _type(subscripts, levels):
    shape = "".join("4x" if len(subscript) == 1 else "7x" for subscript in subscripts)
    if not levels:
        return f"tensor<{shape}f32>"
    dims = ", ".join("abcd"[: len(subscripts)])
    return f"tensor<{shape}f32, #sparse_tensor.encoding<{{ map = ({dims}) -> ({levels}) }}>>"


def kernel(*operands):
    """Each operand is ("i, j", "a : dense, b : compressed"), or ("i, j", None); the output last."""
    loops = sorted({loop for subscripts, _ in operands for loop in re.findall("[i-l]", subscripts)})
    types = [_type(re.findall("[^, ]+", subscripts), levels) for subscripts, levels in operands]
    maps = ", ".join(f"affine_map<({', '.join(loops)}) -> ({s})>" for s, _ in operands)
    kinds = ", ".join('"parallel"' if loop in operands[-1][0] else '"reduction"' for loop in loops)
    *inputs, output = [f"%t{n}" for n in range(len(operands))]
    return f"""
func.func @kernel({", ".join(f"%t{n}: {type}" for n, type in enumerate(types))}) -> {types[-1]} {{
  %0 = linalg.generic {{indexing_maps = [{maps}], iterator_types = [{kinds}]}}
      ins({", ".join(inputs)} : {", ".join(types[:-1])}) outs({output} : {types[-1]}) {{
  ^bb0({", ".join(f"%x{n}: f32" for n in range(len(types)))}):
    linalg.yield %x0 : f32
  }} -> {types[-1]}
  return %0 : {types[-1]}
}}
"""


def _random_levels(rng, rank, blocked):
    order = rng.sample("abcd"[:rank], rank)
    if blocked:
        cut = [dim for dim in order if rng.random() < 0.7]
        order = [f"{dim} floordiv 2" if dim in cut else dim for dim in order]
        order += [f"{dim} mod 2" for dim in cut]
    return ", ".join(f"{level} : {rng.choice(['dense', 'compressed'])}" for level in order)


def random_kernel(rng, *, blocks):
    loops = "ijk"[: rng.randint(1, 3)]
    operands = []
    for _ in range(rng.randint(2, 4)):
        subscripts = rng.sample(loops, rng.randint(1, len(loops)))
        levels = _random_levels(rng, len(subscripts), blocks and rng.random() < 0.5)
        operands.append((", ".join(subscripts), levels if rng.random() < 0.65 else None))
    return kernel(*operands)
