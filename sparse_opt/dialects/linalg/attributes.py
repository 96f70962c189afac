"""The keywords that linalg ops hold."""

from sparse_opt.ir import EnumAttr

PARALLEL = "parallel"
REDUCTION = "reduction"


class IteratorType(EnumAttr, name="linalg.iterator_type"):
    cases = (PARALLEL, REDUCTION)


class TypeFn(EnumAttr, name="linalg.type_fn"):
    cases = ("cast_signed", "cast_unsigned")
