"""The flags of arithmetic ops, and the keywords that they hold as numbers."""

from sparse_opt.ir import FlagsAttr


class FastMathFlags(FlagsAttr, name="arith.fastmath"):
    cases = ("reassoc", "nnan", "ninf", "nsz", "arcp", "contract", "afn")
    all_cases = "fast"
    separator = ","


class OverflowFlags(FlagsAttr, name="arith.overflow"):
    cases = ("nsw", "nuw")


NO_FASTMATH = FastMathFlags()
NO_OVERFLOW = OverflowFlags()

INTEGER_PREDICATES = ("eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge")
FLOAT_PREDICATES = (
    "false",
    *("oeq", "ogt", "oge", "olt", "ole", "one", "ord"),
    *("ueq", "ugt", "uge", "ult", "ule", "une", "uno"),
    "true",
)
ROUNDING_MODES = ("to_nearest_even", "downward", "upward", "toward_zero", "to_nearest_away")
