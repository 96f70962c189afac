"""The keywords that linalg ops hold."""

from collections.abc import Callable

from sparse_opt.ir import AffineMap, ArrayAttr, EnumAttr

PARALLEL = "parallel"
REDUCTION = "reduction"


class IteratorType(EnumAttr, name="linalg.iterator_type"):
    cases = (PARALLEL, REDUCTION)


class TypeFn(EnumAttr, name="linalg.type_fn"):
    cases = ("cast_signed", "cast_unsigned")


UNARY_FUNCTIONS = (
    *("exp", "log", "abs", "ceil", "floor", "negf", "reciprocal"),
    *("round", "sqrt", "rsqrt", "square", "tanh", "erf"),
)
BINARY_FUNCTIONS = (
    *("add", "sub", "mul", "div", "div_unsigned"),
    *("max_signed", "min_signed", "max_unsigned", "min_unsigned", "powf"),
)


class ElementwiseKind(EnumAttr, name="linalg.elementwise_kind"):
    cases = (*UNARY_FUNCTIONS, *BINARY_FUNCTIONS, "select")


LIST_OF_MAPS: tuple[str, Callable[[ArrayAttr], bool]] = (
    "a list of affine maps",
    lambda maps: all(isinstance(map, AffineMap) for map in maps),
)

MEMOIZED_MAPS = "linalg.memoized_indexing_maps"

SCHEDULE = "schedule"
"""The key of what is pinned about the loops of a sparse kernel."""
