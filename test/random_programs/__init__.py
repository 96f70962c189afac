"""Seeded random programs on sparse tensors, each of which has one right answer.

`tensors` makes types, encodings and data, `bodies` scalar expressions, `kernels` and `tensor_ops`
the ops on tensors, and `function` holds what they write.
"""

import random

from random_programs import kernels, tensor_ops
from random_programs.function import Function
from random_programs.tensors import random_element, random_shape

_PRODUCERS = [kernels.intermediate] * 3 + tensor_ops.PRODUCERS


def random_function(seed):
    rng = random.Random(seed)
    f = Function(rng, _PRODUCERS)
    if rng.random() < 0.7:
        f.results += kernels.kernel(f)
    elif rng.random() < 0.2:
        f.results += tensor_ops.extract(f)
    else:
        result = f.random_type(random_shape(rng), random_element(rng))
        f.results.append(rng.choice(tensor_ops.PRODUCERS)(f, result))
    if f.tensors and rng.random() < 0.2:  # Nothing may have overwritten or freed it.
        f.results.append(rng.choice(f.tensors))
    return f
