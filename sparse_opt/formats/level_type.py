"""The level types: what each is called, which arrays it has, and where it may stand.

Other code asks a level type for these properties, and never which one it is. The code that reads
and writes one is in `levels/`, in the module of its keyword. docs/storage.md tells how to add one.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, ClassVar

from sparse_opt.formats.level_map import dim_part
from sparse_opt.ir import Malformed
from sparse_opt.ir.interned import Interned

if TYPE_CHECKING:
    from sparse_opt.formats.encoding import Encoding

LEVEL_TYPES: dict[str, type[LevelType]] = {}
"""By keyword."""


class LevelType(Interned):
    """Declared as `class T(LevelType, keyword="...")`."""

    unique: bool = True
    """No coordinate occurs twice under one parent."""
    ordered: bool = True
    """Coordinates ascend under each parent."""
    soa: bool = False
    """A branchless level has a coordinate array of its own, not a share of its COO region's."""
    sizes: tuple[int, ...] = ()
    """The numbers in brackets after the keyword."""

    keyword: ClassVar[str]
    size_names: ClassVar[tuple[str, ...]] = ()
    library_code: ClassVar[int | None] = None
    """Its number in LLVM's runtime library, if that has it."""

    is_sparse: ClassVar[bool] = True
    """It has an array with the coordinate at each position. Otherwise it has every coordinate."""
    is_batch: ClassVar[bool] = False
    """Each coordinate has a row of its own in all arrays, so that positions start over."""
    slots_per_parent: ClassVar[int] = 0
    """In the array of positions: the start of a parent's entries, or their start and end."""
    is_branchless: ClassVar[bool] = False
    """Each parent has one entry, so that it only adds a coordinate to the entries above it."""
    is_padded: ClassVar[bool] = False
    """Stored zeros bring each parent up to `width` entries."""
    pads_files: ClassVar[bool] = True
    """Otherwise `sparse_tensor.new` stores a file's entries as they are, well-formed or not."""

    def __init_subclass__(cls, keyword: str | None = None) -> None:
        super().__init_subclass__()
        if keyword:
            cls.keyword, LEVEL_TYPES[keyword] = keyword, cls

    @property
    def is_dense(self) -> bool:
        """Whether a position follows from that of the parent and the coordinate."""
        return not (self.is_sparse or self.is_batch)

    @property
    def has_positions(self) -> bool:
        return self.slots_per_parent > 0

    @property
    def has_offsets(self) -> bool:
        """Whether its positions are a running count from zero, as the `indptr` of CSR is."""
        return self.slots_per_parent == 1

    @property
    def is_packed(self) -> bool:
        """Whether each parent's entries, however many, start where those of the one before end."""
        return self.is_dense or self.has_offsets or self.is_branchless

    @property
    def width(self) -> int:
        """How many entries each parent has, in a sparse level without positions."""
        return 1

    def position_count(self, parents: int) -> int:
        return parents * self.slots_per_parent + self.has_offsets

    def check_sizes(self) -> None:
        """Raises `Malformed` if the numbers in its brackets make no sense."""

    def check_place(self, encoding: Encoding, level: int) -> None:
        """Raises `Malformed` if it cannot be that level of the encoding."""

    def __repr__(self) -> str:
        sizes = str(list(self.sizes)) if self.sizes else ""
        holds = {"nonunique": not self.unique, "nonordered": not self.ordered, "soa": self.soa}
        properties = ", ".join(name for name, held in holds.items() if held)
        return f"{self.keyword}{sizes}" + (f"({properties})" if properties else "")


class Dense(LevelType, keyword="dense"):
    library_code = 1
    is_sparse = False


class Batch(LevelType, keyword="batch"):
    is_sparse = False
    is_batch = True

    def check_place(self, encoding: Encoding, level: int) -> None:
        if level and not encoding.lvl_types[level - 1].is_batch:
            raise Malformed("batch levels must come before all others")


class Compressed(LevelType, keyword="compressed"):
    library_code = 4
    slots_per_parent = 1


class Singleton(LevelType, keyword="singleton"):
    library_code = 8
    is_branchless = True

    def check_place(self, encoding: Encoding, level: int) -> None:
        if not level:
            raise Malformed("the first level cannot be a singleton")
        above = encoding.lvl_types[level - 1]
        if not (above.has_positions or above.is_branchless):
            raise Malformed(
                f"a singleton level must follow a compressed, loose_compressed or singleton one, "
                f"not {above}"
            )
        if above.is_branchless and above.soa != self.soa:
            raise Malformed("singleton levels in a row must all be soa, or none of them")


class LooseCompressed(LevelType, keyword="loose_compressed"):
    library_code = 16
    slots_per_parent = 2


class Padded(LevelType):
    """Its first size is its width."""

    is_padded = True

    @property
    def width(self) -> int:
        return self.sizes[0]

    def check_place(self, encoding: Encoding, level: int) -> None:
        *outer, _ = encoding.lvl_types
        if not all(lvl_type.is_dense for lvl_type in outer):
            raise Malformed(f"{self} must be the last level, with only dense levels before it")


class Structured(Padded, keyword="structured"):
    """n entries of each m."""

    size_names = ("n", "m")
    library_code = 32
    pads_files = False

    def check_sizes(self) -> None:
        n, m = self.sizes
        if max(n, m) > 255:
            raise Malformed(f"the sizes of a structured level are 0 to 255, not {max(n, m)}")
        if n > m:
            raise Malformed(f"a structured level cannot store {n} entries out of {m}")

    def check_place(self, encoding: Encoding, level: int) -> None:
        super().check_place(encoding, level)
        parts, m = map(dim_part, encoding.dim_to_lvl.results), self.sizes[1]
        blocks = {part.block for part in parts if part and part.kind == "mod"}
        if encoding.dim_rank != encoding.lvl_rank and blocks != {m}:
            raise Malformed(f"{self} needs a map whose blocks have size {m}")


DENSE, BATCH, COMPRESSED, SINGLETON = Dense(), Batch(), Compressed(), Singleton()


def coo_levels(rank: int, *, ordered: bool = True) -> tuple[LevelType, ...]:
    """The levels of a list of coordinates: a compressed one, then singletons."""
    kinds = [Compressed, *[Singleton] * (rank - 1)]
    return tuple(kind(n == rank - 1, ordered) for n, kind in enumerate(kinds))
