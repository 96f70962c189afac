"""Whatever passes run, in whatever order, the result is valid IR or a located error."""

import os
import random
import re

import pytest
from support import EXAMPLES, sparse_opt

from sparse_opt.passes.options import options_of
from sparse_opt.passes.registry import builtin_passes

SEEDS = int(os.environ.get("SPARSE_OPT_SEEDS", "80"))
PROGRAMS = sorted(EXAMPLES.glob("*.mlir"))
# Random orders seldom get far, so most pipelines are this one with a few changes.
USUAL = """
    linalg-generalize-named-ops linalg-fuse-elementwise-ops pre-sparsification-rewrite
    empty-tensor-to-alloc-tensor sparse-reinterpret-map sparsification cse stage-sparse-ops
    lower-sparse-ops-to-foreach sparse-reinterpret-map lower-sparse-foreach-to-scf
    loop-invariant-code-motion sparse-vectorization sparse-tensor-codegen sparse-buffer-rewrite
    sparse-storage-specifier-to-llvm one-shot-bufferize convert-linalg-to-loops convert-to-llvm
"""


def random_flag(rng, name, kind):
    settings = []
    for option in options_of(kind).values():
        if option.name == "vl":
            settings.append(f"vl={rng.choice([2, 8])}")
        elif option.container or "Not built" in option.help or rng.random() < 0.7:
            continue
        elif option.kind is bool:
            settings.append(f"{option.name}={rng.random() < 0.5}")
        elif option.choices:
            settings.append(f"{option.name}={rng.choice(list(option.choices))}")
    return f"--{name}={' '.join(settings)}"


def random_pipeline(rng):
    passes = builtin_passes()
    names = [name for name in USUAL.split() if rng.random() < 0.9][: rng.randrange(25)]
    for _ in range(rng.randint(1, 4)):
        names.insert(rng.randint(0, len(names)), rng.choice(list(passes)))
    return [random_flag(rng, name, passes[name]) for name in names]


@pytest.mark.parametrize("seed", range(SEEDS))
def test_no_order_of_passes_crashes(seed):
    rng = random.Random(seed)
    program, flags = rng.choice(PROGRAMS), random_pipeline(rng)
    outcome = sparse_opt(program, "--allow-unregistered-dialect", *flags)
    assert "internal failure" not in outcome.err
    if outcome.status == 0:
        sparse_opt("--allow-unregistered-dialect", stdin=outcome.out).checked()
    else:
        assert outcome.status == 1
        place = (
            "" if "--strip-debuginfo=" in flags else rf"({program.name}|<command line>):\d+:\d+: "
        )
        assert re.search(f"{place}error: ", outcome.err)
