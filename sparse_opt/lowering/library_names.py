"""The names by which LLVM knows the C library, and which of them lowered code may come to call."""

from __future__ import annotations

import re
from collections.abc import Iterable

_MATH = (
    "acos acosh asin asinh atan atan2 atanh cabs cbrt ceil copysign cos cosh erf erfc exp exp10 "
    "ccos cexp clog cpow csin csqrt ctan ctanh "
    "exp2 expm1 fabs fdim floor fma fmax fmaximum fmaximum_num fmin fminimum fminimum_num fmod "
    "frexp hypot ilogb ldexp llrint llround log log10 log1p log2 logb lrint lround modf nan "
    "nearbyint nextafter nexttoward pow remainder remquo rint round roundeven scalbln scalbn sin "
    "sincos sinh sqrt tan tanh tgamma trunc"
)
_MATH_FUNCTION = re.compile(f"({'|'.join(_MATH.split())})(?:f|l|f128)?")
# Those whose calls LLVM folds, replaces, drops, or takes not to return.
_OTHER_FUNCTION = re.compile(
    r"l{0,2}abs|(?:ffs|fls)l{0,2}|ato(?:f|i|ll?)|is(?:ascii|digit)|toascii|[hn]to[hn][ls]"
    r"|(?:m|c|re|v|pv|aligned_)alloc|reallocf|reallocarray|(?:posix_)?memalign|free"
    r"|mem(?:c?cpy|r?chr|cmp|move|pcpy|set|set_pattern\d+)|b(?:cmp|copy|zero)|wcslen"
    r"|st[rp][nl]?(?:cpy|cat|len|cmp|casecmp|dup)|str(?:r?chr|c?spn|pbrk|str|coll|xfrm|tok|to\w+)"
    r"|v?(?:f|s|sn)?i?(?:printf|scanf)|f?(?:put|get)(?:c|s|char)(?:_unlocked)?|perror|getenv|qsort"
    r"|f(?:open|close|read|write|flush|seek|tell|eof|error)|p?(?:read|write)|open|l?stat|remove"
    r"|rename|rewind|system|times|abort|_?[eE]xit|atexit|fork|__\w+|_Z[nd][aw]?\w+"
)
# What back ends call for arithmetic that the processor lacks, such as __divti3.
_HELPER = re.compile(r"__(?:u?div|u?mod|mul|add|sub|neg|pow|extend|trunc|fix|float|atomic)\w+")
# Loops and copies become calls of these.
_IDIOMS = ("memcpy", "memmove", "memset", "memcmp", "bcmp", "bzero", "strlen", "wcslen")

_FUNCTIONS_OF_OPS = {
    "frem": "fmod",
    "fmuladd": "fma",
    "maxnum": "fmax",
    "minnum": "fmin",
    "maximum": "fmaximum",
    "minimum": "fminimum",
    "vector.reduce.fmax": "fmax",
    "vector.reduce.fmin": "fmin",
}
_REPLACEMENTS = {
    "pow": "cbrt exp exp10 exp2 ldexp sqrt",
    "exp2": "ldexp",
    "sin": "sincos tan",
    "cos": "sincos tan",
    "sincos": "sin cos",
    "log": "log1p",
    "hypot": "sqrt",
    "malloc": "calloc",
    "realloc": "malloc calloc",
    "printf": "puts putchar",
    "fprintf": "fwrite fputc fputs",
    "sprintf": "strcpy stpcpy",
    "puts": "putchar",
}


def is_math_function(name: str) -> bool:
    return _MATH_FUNCTION.fullmatch(name) is not None


def is_known_to_llvm(name: str) -> bool:
    return is_math_function(name) or _OTHER_FUNCTION.fullmatch(name) is not None


def _family(name: str) -> str:
    """`exp` for `expf` too: LLVM changes the precision of a call where that does no harm."""
    found = _MATH_FUNCTION.fullmatch(name)
    return found[1] if found else name


def reachable_names(names: Iterable[str], ops: Iterable[str], imports: Iterable[str]) -> list[str]:
    """Those of `names` that LLVM may call in code with such ops and imported functions."""
    mnemonics = (op.removeprefix("llvm.").removeprefix("intr.") for op in ops if op != "llvm.trunc")
    used = {_family(_FUNCTIONS_OF_OPS.get(name, name)) for name in (*mnemonics, *imports)}
    reached = {*_IDIOMS, *used, *" ".join(_REPLACEMENTS.get(name, "") for name in used).split()}
    return [name for name in names if _family(name) in reached or _HELPER.fullmatch(name)]
