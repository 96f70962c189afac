"""The value of each arith, math and complex op on Python numbers.

Folding and the interpreter share this table. An integer is an `int` as attributes hold it
(signed, but 0 or 1 for i1), a float is a `float` that its format can hold exactly, and a complex
number is a `complex` of two such. Formats wider than f64 are computed as f64.
"""

from sparse_opt.dialects.scalar_table import complexes, floats, integers
from sparse_opt.dialects.scalar_table.rows import Function, Number, Undefined
from sparse_opt.ir import Op

__all__ = ["TABLE", "Function", "Number", "Undefined", "evaluator"]

TABLE = {**integers.ROWS, **floats.ROWS, **complexes.ROWS}


def evaluator(op: Op) -> Function:
    """The function from an op's operands to its result, or to a tuple if it has several.

    For an op on vectors or tensors it gives one element. It raises `Undefined` where the op has
    no value.
    """
    return TABLE[op.name](op)
