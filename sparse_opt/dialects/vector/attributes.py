"""The keywords of vector ops."""

from sparse_opt.ir import EnumAttr, FloatType, IndexType, IntegerType, Op, Type

INTEGER_KINDS = ("minui", "minsi", "maxui", "maxsi", "and", "or", "xor")
FLOAT_KINDS = ("minnumf", "maxnumf", "minimumf", "maximumf")


class CombiningKind(EnumAttr, name="vector.kind"):
    cases = ("add", "mul", *INTEGER_KINDS, *FLOAT_KINDS)


ADD = CombiningKind("add")


def verify_kind(op: Op, kind: CombiningKind, element: Type) -> None:
    unfit = INTEGER_KINDS if isinstance(element, FloatType) else FLOAT_KINDS
    if kind.value in unfit or not isinstance(element, FloatType | IntegerType | IndexType):
        raise op.error(f"cannot combine {element} with <{kind.value}>")


class IteratorType(EnumAttr, name="vector.iterator_type"):
    cases = ("parallel", "reduction")


class Punctuation(EnumAttr, name="vector.punctuation"):
    cases = ("no_punctuation", "newline", "comma", "open", "close")


NEWLINE = Punctuation("newline")
