"""The keywords and flags of llvm ops."""

from __future__ import annotations

from sparse_opt.ir import DialectAttribute, EnumAttr, FlagsAttr, Speller
from sparse_opt.syntax import Tree, reads
from sparse_opt.syntax.dialect_symbols import read_keyword


class FastMathFlags(FlagsAttr, name="llvm.fastmath"):
    cases = ("nnan", "ninf", "nsz", "arcp", "contract", "afn", "reassoc")
    all_cases = "fast"


class Linkage(EnumAttr, name="llvm.linkage"):
    cases = (
        *("private", "internal", "available_externally", "linkonce", "weak", "common"),
        *("appending", "extern_weak", "linkonce_odr", "weak_odr", "external"),
    )


class CallingConvention(EnumAttr, name="llvm.cconv"):
    cases = (
        *("ccc", "fastcc", "coldcc", "cc_10", "cc_11", "anyregcc", "preserve_mostcc"),
        *("preserve_allcc", "swiftcc", "cxx_fast_tlscc", "tailcc", "cfguard_checkcc"),
        *("swifttailcc", "win64cc", "hhvmcc", "hhvm_ccc", "intel_ocl_bicc", "m68k_intrcc"),
        *(f"x86_{n}cc" for n in ("stdcall", "fastcall", "thiscall", "vectorcall", "regcall")),
        *("x86_intrcc", "x86_64_sysvcc", "arm_apcscc", "arm_aapcscc", "arm_aapcs_vfpcc"),
        *("aarch64_vectorcallcc", "aarch64_sve_vectorcallcc", "wasm_emscripten_invokecc"),
        *("msp430_intrcc", "msp430_builtincc", "avr_intrcc", "avr_builtincc"),
        *("ptx_kernelcc", "ptx_devicecc", "spir_funccc", "spir_kernelcc"),
        *(f"amdgpu_{n}cc" for n in ("vs", "gs", "cs", "hs", "ls", "es", "kernel", "gfx")),
    )


class TailCallKind(EnumAttr, name="llvm.tailcallkind"):
    cases = ("none", "notail", "musttail", "tail")


class FillerAttr(DialectAttribute):
    """The value of a global of any type."""


class ZeroAttr(FillerAttr, name="llvm.zero"):
    pass


class UndefAttr(FillerAttr, name="llvm.undef"):
    pass


class PoisonAttr(FillerAttr, name="llvm.poison"):
    pass


class MemoryEffects(DialectAttribute, name="llvm.memory_effects"):
    """What a function may do to each kind of memory."""

    entries: tuple[tuple[str, str], ...]

    def body(self, sp: Speller) -> str:
        return f"<{', '.join(f'{place} = {access}' for place, access in self.entries)}>"


@reads(MemoryEffects, "llvm_effects")
def _read_effects(kind: type[MemoryEffects], words: Tree) -> MemoryEffects:
    accesses = [read_keyword(word, ("none", "read", "write", "readwrite")) for word in words[1::2]]
    return kind(tuple(zip((word.text for word in words[::2]), accesses, strict=True)))


NO_FASTMATH = FastMathFlags()
EXTERNAL = Linkage("external")
C_CONVENTION = CallingConvention("ccc")
NO_TAIL_CALL = TailCallKind("none")

# Keywords that ops hold as their position here.
INTEGER_PREDICATES = ("eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge")
FLOAT_PREDICATES = (
    *("_false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord"),
    *("ueq", "ugt", "uge", "ult", "ule", "une", "uno", "_true"),
)
ORDERINGS = ("not_atomic", "unordered", "monotonic", "", "acquire", "release", "acq_rel", "seq_cst")
ATOMIC_OPERATIONS = (
    *("xchg", "add", "sub", "_and", "nand", "_or", "_xor", "max", "min", "umax", "umin"),
    *("fadd", "fsub", "fmax", "fmin"),
    *("uinc_wrap", "udec_wrap", "usub_cond", "usub_sat", "fmaximum", "fminimum"),
)
VISIBILITIES = ("default", "hidden", "protected")
UNNAMED_ADDRESSES = ("", "local_unnamed_addr", "unnamed_addr")

# Keywords that ops hold as bits.
OVERFLOW_BITS = {"nsw": 1, "nuw": 2}
NO_WRAP_BITS = {"inbounds": 3, "nusw": 2, "nuw": 4}


def set_flags(bits: int, table: dict[str, int]) -> list[str]:
    """The keywords of `table` that make up `bits`."""
    words = []
    for word, mask in table.items():
        if bits & mask == mask:
            words.append(word)
            bits &= ~mask
    return words
