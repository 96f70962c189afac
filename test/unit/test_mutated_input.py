"""Damaged input is either still valid, or gets a located error: never a crash."""

import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import EXAMPLES, SPLIT, sparse_opt

SEEDS = [
    *Path(__file__).with_name("inputs").joinpath("mutation_seeds.mlir").read_text().split(SPLIT),
    (EXAMPLES / "spmv.mlir").read_text(),
]
TOKEN = re.compile(r"[%#!^@]?[A-Za-z_][\w.]*|\d+|->|\s+|.")
ODDITIES = [
    *'{}()[]<>,:=?*-+#%^@!"\\\0é\udcff',
    *["-1", "0", "1e999", "0x", "9" * 30, "i0", "f64", "index", "x", "->", "loc(", "{-#", "//"],
]
FLAGS = [
    "--linalg-generalize-named-ops",
    "--sparse-reinterpret-map",
    "--sparsification",
    "--lower-sparse-foreach-to-scf",
    "--canonicalize",
    "--cse",
]
PIPELINE = "builtin.module(func.func(cse),canonicalize{top-down=false max-iterations=2})"
LOCATED = (
    r"<(stdin|pipeline|command line)>:\d+:\d+: error: .*\n.*\n[ \t]*\^\n|table.py:\d+:\d+: error"
)


def mutate(text, random):
    """Drops, repeats, swaps or replaces a few tokens or lines, or cuts the text short."""
    by_line = "\n" in text and random.random() < 0.2
    parts = text.splitlines(keepends=True) if by_line else TOKEN.findall(text)
    places = [place for place, part in enumerate(parts) if part.strip()]
    for _ in range(random.choice([1, 1, 1, 2, 4])):
        here, there = random.choice(places), random.choice(places)
        alike = random.choice([part for part in parts if part[:1] == parts[here][:1]])
        oddity = random.choice(ODDITIES)
        parts[here] = random.choice(
            ["", parts[here] * 2, parts[there], alike, alike, oddity, oddity + parts[here]]
        )
    mutated = "".join(parts)
    return mutated[: random.randrange(len(text))] if random.random() < 0.05 else mutated


def assert_handled(outcome):
    assert "internal failure" not in outcome.err
    assert outcome.status == 0 or (outcome.status == 1 and re.search(LOCATED, outcome.err))


@pytest.mark.parametrize("seed", SEEDS, ids=range(len(SEEDS)))
def test_seeds_are_valid(seed):
    assert sparse_opt(*FLAGS, stdin=seed).checked()


@settings(max_examples=5 * settings().max_examples)
@given(st.sampled_from(SEEDS), st.randoms(use_true_random=True))
def test_mutated_programs(seed, random):
    text = mutate(seed, random)
    printed = sparse_opt(stdin=text)
    assert_handled(printed)
    if printed.status == 0:
        assert sparse_opt(stdin=printed.out) == (0, printed.out, "")
        assert_handled(sparse_opt(*FLAGS, stdin=text))


def test_operand_that_only_its_own_region_defines():
    text = "func.func @f(%n: index) {\n  scf.for %i = %n to %i step %n {}\n  return\n}"
    assert "2:22: error: %i is defined only inside" in sparse_opt(stdin=text).err


@given(st.binary(max_size=40))
def test_arbitrary_bytes(content):
    assert_handled(sparse_opt("--split-input-file", "--allow-unregistered-dialect", stdin=content))


@given(st.randoms(use_true_random=True))
def test_mutated_pipelines(random):
    assert_handled(sparse_opt("--pass-pipeline", mutate(PIPELINE, random)))


@pytest.mark.parametrize(
    ("before", "opening", "inside", "closing"),
    [
        ("", "module {", "", "}"),
        ("#a = ", "[", "1", "]"),
        ("#a = ", "{a = ", "1", "}"),
        ("!a = ", "tuple<", "i1", ">"),
        ("!a = ", "() -> (", "i1", ")"),
        ("#a = affine_map<(i) -> ", "(", "i", ")"),
        ("#a = loc", '("name"', "", ")"),
    ],
)
def test_nesting_is_read_up_to_its_limit(before, opening, inside, closing):
    def nested(depth):
        return before + opening * depth + inside + closing * depth + ">" * ("affine" in before)

    assert sparse_opt(stdin=nested(190)).status == 0
    refused = sparse_opt(stdin=nested(20_000))
    assert_handled(refused)
    assert "200" in refused.err.splitlines()[0]
