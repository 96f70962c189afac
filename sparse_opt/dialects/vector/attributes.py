"""The keywords of vector ops."""

from sparse_opt.ir import EnumAttr

INTEGER_KINDS = ("minui", "minsi", "maxui", "maxsi", "and", "or", "xor")
FLOAT_KINDS = ("minnumf", "maxnumf", "minimumf", "maximumf")


class CombiningKind(EnumAttr, name="vector.kind"):
    cases = ("add", "mul", *INTEGER_KINDS, *FLOAT_KINDS)


class Punctuation(EnumAttr, name="vector.punctuation"):
    cases = ("no_punctuation", "newline", "comma", "open", "close")


NEWLINE = Punctuation("newline")
