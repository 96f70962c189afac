"""Compiled code gives what the interpreter gives, on random programs and inputs.

`SPARSE_OPT_SEEDS=2000` tries more programs. A failure shows the program and its inputs.
"""

import math
import os
import random
import re
from unittest import mock

import numpy as np
import pytest
from random_programs import random_function
from random_programs.bodies import RULES
from random_programs.tensors import TensorType, random_numbers, random_order, random_points

import sparse_opt
from sparse_opt.dialects.scalar_table import TABLE
from sparse_opt.formats import encoding_of
from sparse_opt.interpreter import Entries, interpret
from sparse_opt.passes.registry import named_pass
from sparse_opt.runtime.data import packing
from sparse_opt.targets.cpu.passes.outline_parallel_loops import scatters
from sparse_opt.transforms.kernels import sparse_widen_outputs

SEEDS = range(int(os.environ.get("SPARSE_OPT_SEEDS", "20")))
DENSITIES = [[0.5], [0.15, 0.5, 0.9], [1], [0, 0.4, 1]]
"""For each call, those that its sparse arguments choose from."""
TOLERANCES = {"f16": 1e-2, "f32": 2e-5, "f64": 1e-11}


def random_settings(rng):
    options = [f"vl={rng.choice([0, 0, 0, 2, 4, 8])}", f"optimize={rng.random() < 0.7}"]
    return {"threads": rng.choice([1, 1, 3]), "options": " ".join(options).lower()}


def with_tiny_tasks(name, **options):
    """Loops as short as these would stay on one thread."""
    return named_pass(name, **options, **({"grain": 1} if name == "outline-parallel-loops" else {}))


def random_argument(rng, type, density):
    if not isinstance(type, TensorType):
        return random_numbers(rng, type, 1)[0].item()
    if type.encoding is None:
        numbers = random_numbers(rng, type.element, math.prod(type.shape), rng.choice([0, 0.3]))
        return numbers.reshape(type.shape)
    points = random_points(rng, type, density)
    points = points[random_order(rng, points, type.encoding)]
    return Entries(type.shape, points, random_numbers(rng, type.element, len(points)))


def random_arguments(rng, function, densities):
    return [
        function.known_arguments[name]
        if name in function.known_arguments
        else random_argument(rng, type, rng.choice(densities))
        for name, type, _ in function.arguments
    ]


def for_kernel(argument, parameter):
    """Keeps the order of the entries, which the constructor of a `SparseTensor` would sort."""
    if not isinstance(argument, Entries):
        return argument
    encoding = encoding_of(parameter.type)
    sizes = tuple(packing.level_sizes(encoding, argument.shape))
    columns = packing.to_levels(encoding.dim_to_lvl, argument.coordinates.T)
    arrays = packing.pack_levels(encoding, packing.Entries(sizes, columns, argument.values))
    return sparse_opt.SparseTensor.of_arrays(argument.shape, encoding, arrays)


def as_array(value):
    return value.toarray() if hasattr(value, "toarray") else np.asarray(value)


def assert_well_stored(result, encoding):
    """No coordinates come twice, and ordered levels are in order."""
    is_ours = isinstance(result, sparse_opt.SparseTensor)
    points = np.stack(result.entries().coordinates if is_ours else result.tocoo().coords, 1)
    stored = encoding.to_levels(points).tolist()
    assert len({*map(tuple, stored)}) == len(stored), "an entry is stored twice"
    assert "nonordered" in str(encoding) or stored == sorted(stored), "entries are out of order"


def assert_agree(actual, expected, tolerance):
    assert actual.shape == expected.shape
    if expected.dtype.kind in "bi":
        np.testing.assert_array_equal(actual, expected)
    else:
        largest = float(np.abs(expected[np.isfinite(expected)]).max(initial=1))
        np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance * largest)


@pytest.mark.parametrize("seed", SEEDS)
def test_compiled_code_agrees_with_the_interpreter(seed):
    function, rng = random_function(seed), random.Random(f"inputs {seed}")
    text, settings = str(function), random_settings(rng)
    print(f"// {settings}\n{text}")
    tolerance = max((TOLERANCES[type] for type in re.findall(r"f(?:16|32|64)", text)), default=0)
    module = sparse_opt.parse(text)
    with (
        mock.patch("sparse_opt.runtime.compiler.named_pass", with_tiny_tasks),
        mock.patch.object(scatters, "_WORK_FOR_AN_ELEMENT", 0),
        mock.patch.object(sparse_widen_outputs, "SHORT_SUM", 1),
    ):
        kernel = sparse_opt.compile(text, cache=False, **settings)
    for densities in DENSITIES:
        arguments = random_arguments(rng, function, densities)
        print("// Called with", *map(as_array, arguments), sep="\n")
        expected = interpret(module, "main", arguments).results
        results = kernel(*map(for_kernel, arguments, kernel.signature.parameters))
        results = results if isinstance(results, tuple) else [results]
        for result, right, (_, type, _) in zip(results, expected, function.results, strict=True):
            assert_agree(as_array(result), as_array(right), tolerance)
            if isinstance(type, TensorType) and type.encoding:
                assert_well_stored(result, type.encoding)


def test_bodies_draw_on_every_arith_and_math_op():
    ops = {name for name in TABLE if name.startswith(("arith.", "math."))}
    casts = "extsi trunci truncf fptosi sitofp index_cast constant"
    assert ops - {rule.text.split()[0] for rule in RULES} <= {f"arith.{n}" for n in casts.split()}
