"""What the tool does for speed alone gives the same answers as the long way."""

import cProfile
import pstats
import random
import subprocess
import sys

import pytest

import sparse_opt
from sparse_opt.dialects import arith, cf
from sparse_opt.ir import Block, Region, i1, registry
from sparse_opt.ir.dominance import DominatorTree
from sparse_opt.ir.effects import FIXED_EFFECTS, READ, WRITE


def reachable(entry, avoided):
    found = [] if entry is avoided else [entry]
    for block in found:
        found += [s for s in dict.fromkeys(block.successors) if s not in (avoided, *found)]
    return found


@pytest.mark.parametrize("seed", range(10))
def test_dominators_are_the_blocks_that_no_path_avoids(seed):
    rng, region = random.Random(seed), Region(Block([i1]), *(Block() for _ in range(11)))
    for block in region.blocks:
        targets = rng.choices(region.blocks[1:], k=2)
        block.insert(cf.CondBranchOp.create(region.entry.arguments[0], successors=targets))
    tree = DominatorTree(region)
    for a in region.blocks:
        others = reachable(region.entry, a)
        assert [tree.dominates(a, b) for b in region.blocks] == [
            b not in others for b in region.blocks
        ]


@pytest.mark.parametrize(
    ("name", "effects"),
    [
        ("arith.addi", ()),
        ("memref.copy", (READ, WRITE)),
        ("scf.for", None),
        ("func.call", None),
        ("linalg.generic", None),
    ],
)
def test_effects_that_a_class_decides(name, effects):
    assert FIXED_EFFECTS[registry.find_op(name)] == effects


def test_a_long_row_of_branches_becomes_one():
    branch = """scf.if %c {
      %v = arith.select %c, %x, %y : i8
      memref.store %v, %m[] : memref<i8>
    }
    """
    head = "func.func @f(%c: i1, %x: i8, %y: i8, %m: memref<i8>)"
    module = sparse_opt.parse(f"{head} {{\n{branch * 100}return\n}}")
    sparse_opt.run_pipeline(module, "canonicalize")
    names = [op.name for op in module.walk()]
    assert (names.count("scf.if"), names.count("memref.store")) == (1, 100)
    assert not module.find_all(arith.SelectOp)


def test_parsing_with_ready_tables_imports_no_lark():
    sparse_opt.parse("")
    program = "import sparse_opt, sys; sparse_opt.parse('module {}'); print('lark' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "False\n"


def calls_to_fuse(length):
    kernel = """
      %t{next} = linalg.generic {{indexing_maps = [#all, #all], iterator_types = ["parallel"]}}
          ins(%t{n} : tensor<4xf32>) outs(%t0 : tensor<4xf32>) {{
        ^bb0(%x: f32, %unread: f32):
          %y = arith.mulf %x, %x : f32
          linalg.yield %y : f32
      }} -> tensor<4xf32>"""
    module = sparse_opt.parse(
        "#all = affine_map<(i) -> (i)>\nfunc.func @f(%t0: tensor<4xf32>) -> tensor<4xf32> {"
        + "".join(kernel.format(n=n, next=n + 1) for n in range(length))
        + f"\nreturn %t{length} : tensor<4xf32>\n}}"
    )
    with cProfile.Profile() as profile:
        sparse_opt.run_pipeline(module, "linalg-fuse-elementwise-ops")
    assert (str(module).count("linalg.generic"), str(module).count("mulf")) == (1, length)
    return pstats.Stats(profile).total_calls


def test_fusing_a_chain_takes_work_in_proportion_to_its_length():
    calls_to_fuse(2)  # For the imports.
    assert calls_to_fuse(400) < 12 * calls_to_fuse(40)
