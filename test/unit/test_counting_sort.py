"""Conversions in tiny tasks, held to the interpreter's account of sparse_tensor.convert.

SPARSE_OPT_SEEDS says how many random pairs of formats to try.
"""

import os
import random

import pytest
from support import sparse_opt

from sparse_opt.formats import levels_of
from sparse_opt.ir import DYNAMIC, TensorType, f64
from sparse_opt.notation.formats import encoding_named
from sparse_opt.storage.sorting.known_order import unsorted_rank

SEEDS = range(int(os.environ.get("SPARSE_OPT_SEEDS", "20")))
BLOCKS = "i mod 2 : dense, j mod 3 : dense"
MATRICES = {
    "csr": "i : dense, j : compressed",
    "csc": "j : dense, i : compressed",
    "dcsr": "i : compressed, j : compressed",
    "dcsc": "j : compressed, i : compressed",
    "coo": "i : compressed(nonunique), j : singleton(soa)",
    "pairs": "j : compressed(nonunique), i : singleton",
    "repeats": "i : compressed(nonunique), j : singleton(nonunique, soa)",
    "heap": "i : compressed(nonunique, nonordered), j : singleton(nonordered, soa)",
    "jumbled": "i : dense, j : compressed(nonordered)",
    "loose": "i : dense, j : loose_compressed",
    "rows": "i : compressed, j : dense",
    "bsr": f"i floordiv 2 : dense, j floordiv 3 : compressed, {BLOCKS}",
    "bsc": f"j floordiv 3 : compressed, i floordiv 2 : compressed, {BLOCKS}",
}
CUBES = [
    "i : compressed, j : compressed, k : compressed",
    "i : dense, j : dense, k : compressed",
    "i : dense, k : compressed, j : compressed",
    "k : compressed, i : dense, j : compressed",
    "j : dense, k : compressed(nonunique), i : singleton(soa)",
    "i : compressed(nonunique), j : singleton(nonunique), k : singleton",
    "i : compressed(nonunique, nonordered), j : singleton(nonunique, nonordered),"
    " k : singleton(nonordered)",
]
COMMON = ["csr", "csc", "dcsr", "coo", "bsr"]


def converted(source, result, threads, shape="6x9", widths=""):
    dims = ", ".join("ijk"[: shape.count("x") + 1])
    old, new = (
        f"tensor<{shape}xf64, #sparse_tensor.encoding<{{ map = ({dims}) -> ({levels}){widths} }}>>"
        for levels in (source, result)
    )
    text = f"""func.func @f(%a: {old}) -> {new} {{
      %r = sparse_tensor.convert %a : {old} to {new}
      return %r : {new}
    }}"""
    flag = f"--sparse-counting-sort=grain=1 target=cpu,threads={threads}"
    outcome = sparse_opt(flag, "--verify-semantics", stdin=text)
    assert "checked 1 of 1 function" in outcome.err, outcome.err
    return outcome.checked()


@pytest.mark.parametrize("source", [*COMMON, "heap"])
def test_common_formats_are_built_by_tasks(source):
    for result in [name for name in COMMON if name != source]:
        printed = converted(MATRICES[source], MATRICES[result], threads=3)
        assert "scf.parallel" in printed
        assert "sparse_tensor.adopt" in printed


@pytest.mark.parametrize("seed", SEEDS)
def test_random_formats(seed):
    rng = random.Random(seed)
    formats, shape = rng.choice([([*MATRICES.values()], "6x9")] * 2 + [(CUBES, "4x3x5")])
    widths = rng.choice(["", ", posWidth = 32, crdWidth = 32"])
    converted(*rng.sample(formats, 2), rng.choice([1, 2, 5]), shape, widths)


@pytest.mark.parametrize(
    ("source", "result", "rounds"),
    [
        ("csr", "csc", 1),
        ("jumbled", "csc", 1),
        ("bsr", "csr", 1),
        ("bsr", "csc", 1),
        ("csc", "bsr", 1),
        ("bsr", "bsc", 1),
        ("csr", "bsr", 2),
        ("heap", "csr", 2),
    ],
)
def test_the_order_of_the_source_spares_rounds(source, result, rounds):
    encodings = (encoding_named(f"(i, j) -> ({MATRICES[name]})", 2) for name in (source, result))
    levels = (levels_of(TensorType((DYNAMIC,) * 2, f64, encoding)) for encoding in encodings)
    assert unsorted_rank(*levels) == rounds
